"""`make pictures`: the README's picture from a real plan, and its comment from a real preview."""

import contextlib
import io
import json
import re
import tempfile
from pathlib import Path

import yaml
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from pulumi_accelerators.report.comment import comment
from pulumi_accelerators.report.preview import Preview
from pulumi_accelerators.report.review import review
from pulumi_accelerators.report.terminal import PlanView
from pulumi_accelerators.sandbox import Sandbox
from pulumi_accelerators.targets.fresh_plan import plan_intent
from pulumi_accelerators.targets.intent_file import read_intent
from tests.support.previews import GKE, Deployed
from tests.support.programs import ROOT
from tests.support.stack import Stack

README = ROOT / "README.md"
PICTURE = ROOT / "docs/plan.svg"
COLUMNS = 90
"""At the 830 pixels of a README, letters are then about 15 pixels high."""

_SLICES = {"gpu_memory": "4GB", "accelerators": "a100-40gb"}
_DEPLOYED = {
    "workloads": {"chat": {"replicas": 11, **_SLICES}, "speech": {"replicas": 3, **_SLICES}},
    "gke": GKE,
}
_EDIT = {"workloads": {"speech": {"gpu_memory": "10GB"}}}

# Rich's own template fetches a font, which GitHub would block.
_SVG = """\
<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg" role="img" xml:space="preserve">
<title>The output of accelerators plan</title>
<style>
.{unique_id}-matrix {{ font-family: ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace;
  font-size: {char_height}px; line-height: {line_height}px; }}
{styles}
</style>
<defs>{lines}</defs>
<rect width="100%" height="100%" rx="10" fill="#161b22"/>
<g transform="translate(22, 24)">
{backgrounds}
<g class="{unique_id}-matrix">
{matrix}
</g>
</g>
</svg>
"""
_THEME = TerminalTheme((22, 27, 34), (240, 246, 252), [(240, 246, 252)] * 8)


def picture() -> str:
    """Of the intent file that the README opens with."""
    intent = README.read_text(encoding="utf-8").partition("```yaml\n")[2].partition("```")[0]
    with contextlib.chdir(ROOT):
        view = PlanView(plan_intent(read_intent(yaml.safe_load(intent))))
    console = Console(record=True, width=COLUMNS + 2, file=io.StringIO())
    console.print(Text("$ accelerators plan\n"), view, width=COLUMNS)
    return console.export_svg(code_format=_SVG, theme=_THEME, unique_id="plan")


def real_comment() -> str:
    with tempfile.TemporaryDirectory() as folder, Sandbox() as sandbox:
        deployed = Deployed(Stack(Path(folder), sandbox, "prod", "serving"), _DEPLOYED)
        deployed.edit(**_EDIT)
        # A component's owner is random, and the README should change only when the comment does.
        owner = deployed.stack.resources(":Plan")[0]["inputs"]["owner"]
        preview = deployed.preview("--show-sames").decode().replace(owner, "f4142bac71")
        return comment(review(Preview.model_validate(json.loads(preview))))


def readme() -> str:
    """The README with a new comment between its markers, quoted to set it off from the text around it."""
    text = README.read_text(encoding="utf-8")
    place = re.search(r"<!-- comment:start -->\n(.*)<!-- comment:end -->", text, re.DOTALL)
    if place is None:
        raise SystemExit("README.md needs the lines <!-- comment:start --> and <!-- comment:end -->")
    quoted = "".join(f"> {line}".rstrip() + "\n" for line in real_comment().splitlines()[1:])
    return f"{text[: place.start(1)]}\n{quoted}\n{text[place.end(1) :]}"


if __name__ == "__main__":
    PICTURE.write_text(picture(), encoding="utf-8")
    README.write_text(readme(), encoding="utf-8")
