"""Puts the binary in a wheel, if systemd/package/build names one. Any other wheel has none."""

import os
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

VERSION = os.environ.get("SPILLWAY_WHEEL_VERSION", "0.0.0")


class BundleBinary(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        binary = os.environ.get("SPILLWAY_WHEEL_BINARY")
        if not binary:
            return
        machine = os.environ["SPILLWAY_WHEEL_MACHINE"]
        build_data["force_include"][binary] = "spillway/bin/spillway"
        build_data["shared_scripts"]["launcher"] = "spillway"
        build_data["pure_python"] = False
        # The binary is static, so it runs with either C library.
        build_data["tag"] = f"py3-none-manylinux_2_17_{machine}.musllinux_1_1_{machine}"
