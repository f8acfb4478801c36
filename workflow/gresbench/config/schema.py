"""Prints the config's JSON Schema, as YAML. `make schema` stores it."""

import yaml

from gresbench.config.models import Config


def schema_text() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    body = yaml.safe_dump(schema | Config.model_json_schema(), sort_keys=False, width=100)
    return f"# Generated from gresbench/config/ by `make schema`.\n{body}"


if __name__ == "__main__":
    print(schema_text(), end="")
