"""The `accelerators` command, run in this process."""

import contextlib
import io
import json
from dataclasses import dataclass
from unittest import mock

import pytest

from pulumi_accelerators.cli.main import main


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def accelerators(*words, stdin=b""):
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
        mock.patch.dict("os.environ", ACCELERATORS_DEBUG="1", COLUMNS="110"),
        pytest.raises(SystemExit) as ended,
    ):
        main([str(word) for word in words])
    return Result(ended.value.code, out.getvalue(), err.getvalue())
