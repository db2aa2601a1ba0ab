"""The plugin as a process."""

import json
import signal
import subprocess
import sys

import grpc
import pytest
from google.protobuf.struct_pb2 import Struct

from pulumi_accelerators.provider.protocol import provider_pb2, provider_pb2_grpc
from pulumi_accelerators.sandbox import environment
from tests.support.previews import GKE
from tests.support.stack import SCRIPTS


def test_an_interrupt_ends_the_plugin_once_a_create_has_told_its_id(sandbox, tmp_path):
    # The sandbox stands in for the engine's address too: logs that are sent there are lost.
    words = [SCRIPTS / "pulumi-resource-accelerators", sandbox.url.removeprefix("http://")]
    inputs = Struct()
    inputs.update({"cluster": GKE["cluster"], "zones": [GKE["zone"]], "machineType": "e2-standard-2"})
    request = provider_pb2.CreateRequest(
        urn="urn:pulumi:a::b::accelerators:gke:NodePool::c", properties=inputs
    )
    sandbox.hold("CreateNodePool")

    with subprocess.Popen(words, env=environment(sandbox.url, tmp_path), stdout=subprocess.PIPE) as plugin:
        try:
            address = f"127.0.0.1:{int(plugin.stdout.readline())}"
            with grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
                creating = provider_pb2_grpc.ResourceProviderStub(channel).Create.future(request)
                sandbox.wait_for("CreateNodePool")
                plugin.send_signal(signal.SIGINT)
                with pytest.raises(grpc.RpcError) as failed:
                    creating.result(120)
            [pool] = sandbox.existing()
            assert f"{pool} is kept in the stack's state" in failed.value.details()
            assert plugin.wait(120) == 0
        finally:
            plugin.kill()


def test_it_serves_every_type_without_the_sdk_or_numpy_and_shares_its_messages_with_the_sdk():
    program = """if True:
        import sys
        from pulumi_accelerators.provider import protocol, servicer
        from pulumi_accelerators.targets import lifecycles, registry

        assert list(lifecycles.lifecycles(*registry.NAMES)) and list(map(registry.target, registry.NAMES))
        print(sorted({"pulumi", "numpy"} & set(sys.modules)))
        from pulumi.runtime.proto import provider_pb2
        print(provider_pb2.ConstructResponse is protocol.provider_pb2.ConstructResponse)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["[]", "True"]


def test_an_unchanged_plan_is_answered_with_its_warnings_and_without_the_planner_and_a_change_is_not():
    program = """if True:
        import json, sys
        from google.protobuf import json_format
        from pulumi_accelerators.plugin import Package
        from pulumi_accelerators.provider.protocol import provider_pb2 as pb
        from pulumi_accelerators.provider.servicer import Servicer

        version, olds, news = json.load(sys.stdin)
        servicer, warnings = Servicer("127.0.0.1:1", version, Package()), []
        servicer._log = lambda urn, level, message: warnings.append(message)
        urn = "urn:pulumi:a::b::accelerators:index:Plan::c"
        request = json_format.ParseDict({"urn": urn, "olds": olds, "news": news}, pb.CheckRequest())
        checked = servicer.Check(request, None).inputs
        diff = servicer.Diff(pb.DiffRequest(urn=urn, olds=request.olds, news=checked), None) if olds else None
        facts = ["pydantic" in sys.modules, diff and list(diff.diffs), len(warnings)]
        print(json.dumps([json_format.MessageToDict(checked), facts]))
    """

    def check(*facts):
        words = [sys.executable, "-c", program]
        return json.loads(subprocess.check_output(words, input=json.dumps(facts), text=True))

    # Flex-start machines give a warning in every preview.
    workloads = {"a": {"pin": {"machine": "g2-standard-4"}, "capacity": "flex-start", "max_replicas": 2}}
    news = {"target": "gke", "workloads": workloads}
    stored, (_, _, warnings) = check("1", {}, news)
    assert warnings
    assert check("1", stored, news) == [stored, [False, [], warnings]]
    assert check("2", stored, news)[1] == [True, [], warnings]
    assert check("1", stored | {"hourlyCost": 99}, news)[1][:2] == [True, ["hourlyCost"]]
    assert check("1", stored, news | {"maxHourlyCost": 99})[1][:2] == [True, ["maxHourlyCost"]]
