// Runs the program through Pulumi's Automation API: `node bin/deploy.js up`, `preview` or `destroy`.
import { resolve } from "node:path";

import { LocalWorkspace, PulumiCommand } from "@pulumi/pulumi/automation";

import { program } from "./program";

async function main(command: string | undefined) {
  // The CLI that scripts/build-current-pulumi.sh builds. Leave this out to use your own, of 3.181 or later.
  const pulumiCommand = await PulumiCommand.get({ root: resolve("../../.tools/current-pulumi") });
  const stack = await LocalWorkspace.createOrSelectStack(
    { projectName: "typescript", stackName: "dev", program },
    { workDir: process.cwd(), pulumiCommand },
  );
  const onOutput = (text: string) => process.stderr.write(text);
  switch (command) {
    case "up":
      return (await stack.up({ onOutput })).outputs;
    case "preview":
      return (await stack.preview({ onOutput })).changeSummary;
    case "destroy":
      return (await stack.destroy({ onOutput })).summary.result;
    default:
      throw new Error("The command is up, preview or destroy.");
  }
}

main(process.argv[2]).then(
  (result) => console.log(JSON.stringify(result, null, 2)),
  (error) => {
    console.error(error);
    process.exitCode = 1;
  },
);
