"""The inputs of a `QueueTree`."""

from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from pulumi_accelerators.intent.errors import Problem, refuse
from pulumi_accelerators.provider.properties import Properties
from pulumi_accelerators.targets.yarn.fields import KeyName, Principal, Url, Value
from pulumi_accelerators.targets.yarn.planning import keys as k


def _whole_path(path: str) -> str:
    """Checks a path less strictly than a workload's `queue`, since someone else may have named the queue."""
    first, *names = path.split(".")
    if first != k.ROOT or not all(n and n == n.strip() and n.isprintable() and "," not in n for n in names):
        raise ValueError(f"{path[:80]!r} is not a queue's whole path, such as root.ml.vision")
    return path


Path = Annotated[str, AfterValidator(_whole_path)]


class Connection(Properties):
    url: Url | None = Field(
        None,
        description="The ResourceManager, or an HA pair with a comma between. Without it nothing is sent.",
    )
    user: Principal | None = Field(None, description="The YARN admin to act as, under simple auth.")
    kerberos: bool = Field(False, description="Authenticates with the ticket that kinit got.")
    ca_certificate: str | None = Field(None, description="The PEM text of the authority to trust.")


class TreeInputs(Connection):
    queues: dict[Path, dict[KeyName, Value]] = Field({}, description="Each queue's keys, by its whole path.")
    shared: Annotated[tuple[Path, ...], AfterValidator(lambda paths: tuple(sorted(set(paths))))] = Field(
        (), description="Those of queues that are someone else's. They get their keys back, and stay."
    )
    settings: dict[KeyName, Value] = Field({}, description="Keys of no queue, by their whole names.")
    mappings: tuple[Value, ...] = Field((), description="Entries to put first in queue-mappings.")

    @model_validator(mode="after")
    def _keys_are_in_their_place(self) -> Self:
        refuse(
            [
                Problem(("queues", path, "queues"), "follows from the queues' paths. Remove it")
                for path, keys in self.queues.items()
                if "queues" in keys
            ]
            + [
                Problem(("settings", name), "is a queue's key. Put it in queues")
                for name in self.settings
                if name.startswith(f"{k.PREFIX}{k.ROOT}.")
            ]
        )
        return self

    @property
    def own(self) -> set[str]:
        """The paths of the queues that this tree creates and removes: all but root and the shared ones."""
        return self.queues.keys() - {k.ROOT, *self.shared}
