// The resources of the stack. In a project that the `pulumi` CLI runs, this function's body is index.ts.
import * as pulumi from "@pulumi/pulumi";

import * as accelerators from "./sdk";

export async function program() {
  const config = new pulumi.Config();

  const gpus = new accelerators.gke.GkeNodePools("ml", {
    cluster: pulumi.output(config.get("cluster") ?? "projects/acme/locations/us-central1/clusters/prod"),
    zone: "us-central1-a",
    stableSelectors: true,
    workloads: {
      chat: { replicas: 14, gpuMemory: "4GB", team: "search" },
      embed: { replicas: 8, gpuMemory: "5GB", isolation: accelerators.Isolation.None, team: "search" },
    },
  });

  // A fleet reads the same intent files as Python's, and its inputs are merged over them.
  const research = new accelerators.Fleet("research", {
    files: ["research.yaml"],
    workloads: {
      notebook: { container: { env: { TOKEN: config.getSecret("token") ?? pulumi.secret("not-set") } } },
    },
  });

  return {
    chatSelector: gpus.scheduling.apply((byWorkload) => byWorkload["chat"].nodeSelector),
    searchCost: gpus.teamCosts["search"],
    researchCost: research.hourlyCost,
    notebooks: research.outputs.apply((outputs) => outputs.runpod?.podIds["notebook"]),
  };
}
