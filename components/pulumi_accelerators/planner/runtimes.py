"""Keeps workloads apart whose images need different software on their machines, such as another driver.

That software is called a runtime. It is part of a tenant's key, so it parts pools as `per_workload` does.
"""

_SEPARATOR = " on "


def tenant_key(key: str | None, runtime: str | None) -> str | None:
    """`key` is the tenant that `per_workload` gives the workload."""
    return f"{key or 'all'}{_SEPARATOR}{runtime}" if runtime else key


def runtime_in(key: str | None) -> str | None:
    return (key or "").partition(_SEPARATOR)[2] or None
