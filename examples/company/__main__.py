"""The stack's name is its environment. `pulumi config set --path gpus.replan june` adds to its intent."""

import pulumi
from company_gpus import CompanyGpus

gpus = CompanyGpus("gpus", pulumi.get_stack(), pulumi.Config().get_object("gpus"))

pulumi.export("team_costs", gpus.team_costs)
pulumi.export("manifests", gpus.manifests)
