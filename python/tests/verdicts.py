"""What the tests expect of a row."""

import re


def assert_ok(row):
    assert row["status"] == "ok", row.get("reason")


def assert_wrong(row, cause):
    assert row["status"] == "wrong", row.get("reason", row["status"])
    assert re.search(cause, row["reason"]), row["reason"]


def assert_paid_for(row, seconds):
    """The row has a time, and that includes work which is known to last at least so long."""
    assert_ok(row)
    assert min(row["time"]["samples"]) >= seconds


def warnings(row):
    return [warning["text"] for warning in row.get("warnings", []) if warning["kind"] == "overhead"]
