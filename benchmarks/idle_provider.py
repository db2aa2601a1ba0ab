"""A provider plugin, on Pulumi's own Python framework, whose resources do nothing."""

import sys

from pulumi.provider.experimental import provider, server


class Idle(provider.Provider):
    async def check(self, request: provider.CheckRequest) -> provider.CheckResponse:
        return provider.CheckResponse(inputs=request.new_inputs)

    async def diff(self, request: provider.DiffRequest) -> provider.DiffResponse:
        return provider.DiffResponse(changes=False)

    async def create(self, request: provider.CreateRequest) -> provider.CreateResponse:
        return provider.CreateResponse(resource_id=request.name, properties=request.properties)


if __name__ == "__main__":
    server.main(sys.argv[1:], "0.0.0", Idle())
