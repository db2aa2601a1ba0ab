"""Checks an endpoint's new instances against the account's quota and reservations.

An endpoint has the number of instances, and its config has their type and reservation. A preview does not
know the name of a new config, so the config's own check leaves those here, for its endpoint to find.
"""

from dataclasses import dataclass

from pulumi_accelerators.provider.call import Call
from pulumi_accelerators.targets.account_check import Allowance, Check, Claim, Tally
from pulumi_accelerators.targets.sagemaker.cloud.account import Account, is_training_plan, quota_name
from pulumi_accelerators.targets.sagemaker.cloud.client import default_region
from pulumi_accelerators.targets.sagemaker.cloud.inputs import ConfigInputs, EndpointInputs
from pulumi_accelerators.targets.sagemaker.cloud.requests import InstanceRange


@dataclass(frozen=True)
class Instances:
    """What a config says of its instances."""

    type: str
    reservation: str | None
    has_instance_pools: bool = False

    def key(self, region: str) -> tuple[str, str]:
        return region, (self.reservation or self.type).lower()


def _tally(_: Call) -> Tally:
    return Tally("AWS")


def _configs(_: Call) -> dict[str, tuple[str, ConfigInputs, Instances]]:
    """The configs of this run, by URN, each with its name in the program."""
    return {}


def note_config(call: Call, config: ConfigInputs) -> None:
    """Keeps a config's instance type for `check_capacity`. It sends no request."""
    if call.unknown.isdisjoint({"region", "instance_type", "reservation", "layout"}):
        instances = Instances(config.instance_type, config.reservation)
        call.shared(_configs)[call.urn] = call.name, config, instances


def check_capacity(call: Call, old: EndpointInputs | None, new: EndpointInputs) -> None:
    """Raises `IntentError` for what is certain to fail, and warns of what is likely to.

    While `call.unknown` names an input, only an endpoint whose config is unknown is checked. That config is
    new, so all the endpoint's instances are, whether or not it runs already.
    """
    if call.offline or (call.unknown and "config" not in call.unknown):
        return
    if not call.unknown.isdisjoint({"region", "layout", "instances", "max_instances"}):
        return
    size = InstanceRange.of(new.instances, new.max_instances)
    kept = InstanceRange.of(old.instances, old.max_instances) if old and old.config == new.config else None
    if kept and size.low <= kept.low and size.high <= kept.high:
        return
    tally = call.shared(_tally)
    check = Check(call, tally)
    with check.part():
        account = Account(call, tally.readings, new.region or default_region(call))
        instances, is_sure = (
            _new_config(call, new) if call.unknown else (_described(account, new.config), True)
        )
        if instances:
            # SageMaker starts the instances of a new config before it stops those of the old one.
            if old and old.region in (None, account.region) and (running := _described(account, old.config)):
                tally.note_deployed(call.urn, running.key(account.region), old.instances)
            # Even an endpoint that may scale to zero starts with one instance.
            guarantee = size.low if kept else max(size.low, 1)
            has_fallbacks = len(new.choices or ()) > 1 or instances.has_instance_pools
            claim = Claim(
                guarantee=guarantee,
                ceiling=size.high,
                added=max(guarantee - (kept.low if kept else 0), 0),
                is_firm=is_sure and not has_fallbacks,
            )
            if instances.reservation:
                _check_reservation(check, account, instances, instances.reservation, claim)
            else:
                _check_quota(check, account, instances, claim)
    check.finish()


def instances_of_config(call: Call, endpoint: EndpointInputs) -> Instances | None:
    """What this run has seen of an endpoint's config. None unless that is sure. It sends no request."""
    instances, is_sure = _new_config(call, endpoint)
    return instances if is_sure else None


def _new_config(call: Call, endpoint: EndpointInputs) -> tuple[Instances | None, bool]:
    """The instances of the config that an endpoint waits for, and whether it is sure to be that config.

    `SageMakerEndpoints` gives an endpoint and its config the same name. Otherwise the config is known only if
    all that could be it have the same instances.
    """
    fitting = [
        (name, instances)
        for name, config, instances in list(call.shared(_configs).values())
        if (config.region, config.layout) == (endpoint.region, endpoint.layout)
    ]
    namesakes = {instances for name, instances in fitting if name == call.name}
    candidates = namesakes or {instances for _, instances in fitting}
    return (next(iter(candidates)) if len(candidates) == 1 else None), bool(namesakes)


def _described(account: Account, config: str) -> Instances | None:
    described = account.describe("DescribeEndpointConfig", {"EndpointConfigName": config})
    if not described:
        return None
    variant = described["ProductionVariants"][0]
    pools = sorted(variant.get("InstancePools", ()), key=lambda pool: pool["Priority"])
    instance_type = (pools[0] if pools else variant).get("InstanceType")
    reservation = variant.get("CapacityReservationConfig", {}).get("MlReservationArn")
    return Instances(instance_type, reservation, len(pools) > 1) if instance_type else None


def _check_quota(check: Check, account: Account, instances: Instances, claim: Claim) -> None:
    title = f'the quota "{quota_name(instances.type)}" in {account.region}'
    if (value := account.quota(instances.type)) is None:
        message = f"{title} does not exist, so the region is unlikely to have {instances.type}"
        check.report("config", message, certain=False)
    elif value.limit is not None:
        usage = None
        with check.part():
            usage = account.usage(instances.type)
        key = instances.key(account.region)
        check.claim(
            "instances",
            Allowance(key=key, title=title, unit="instance", limit=value.limit, usage=usage),
            claim,
        )


def _check_reservation(check: Check, account: Account, instances: Instances, arn: str, claim: Claim) -> None:
    title, region = f"the reservation {arn}", arn.split(":")[3]
    if region and region != account.region:
        check.report(
            "config", f"{title} is not in the endpoint's region, {account.region}", certain=claim.is_firm
        )
        return
    if not is_training_plan(arn):
        return
    if (plan := account.training_plan(arn)) is None:
        check.report(
            "config", f"{title} was not found. It must exist before the endpoint does", certain=False
        )
        return
    types = sorted({each.instance_type for each in plan.reserved_capacity_summaries})
    if "endpoint" not in plan.target_resources:
        message = f"{title} is for {', '.join(plan.target_resources)}, and not for endpoints"
        check.report("config", message, certain=claim.is_firm)
    elif types and instances.type not in types:
        message = f"{title} holds {', '.join(types)}, and not {instances.type}"
        check.report("config", message, certain=claim.is_firm)
    elif plan.status != "Active":
        message = f"{title} has the status {plan.status}, and an endpoint needs an active one"
        check.report("config", message, certain=claim.is_firm and plan.is_over)
    elif (count := plan.active_instances.get(instances.type)) is not None:
        key, usage = instances.key(account.region), plan.in_use_instance_count
        check.claim(
            "instances", Allowance(key=key, title=title, unit="instance", limit=count, usage=usage), claim
        )
