"""Passes commands through gcloud's own parser, without running them.

Usage: parse.py SDK_ROOT < commands.json, a list of {"Args": [...], "Stdin": "..."}.
Prints a JSON list with an error for each, or "" where it is accepted.
"""

import io
import json
import sys

sys.path[:0] = [sys.argv[1] + "/lib", sys.argv[1] + "/lib/third_party"]

from googlecloudsdk import gcloud_main
from googlecloudsdk.api_lib.util import apis
from googlecloudsdk.calliope import cli as calliope
from googlecloudsdk.command_lib.monitoring import util
from googlecloudsdk.core.resource import resource_projection_parser, resource_transform


def check(argv: list[str], stdin: str) -> str:
    try:
        sys.stdin = io.StringIO(stdin)
        args = cli.top_element._parser.parse_args(calliope._ApplyFlagsFile(argv))
        if args.format:
            resource_projection_parser.Parse(args.format, symbols=resource_transform.GetTransforms())
        if argv[:3] == ["alpha", "monitoring", "policies"] and argv[3] != "list":
            message = apis.GetMessagesModule("monitoring", "v3").AlertPolicy
            policy = util.GetBasePolicyMessageFromArgs(args, message)
            condition = policy.conditions[0]
            test = condition.conditionMatchedLog or condition.conditionAbsent
            for part in (policy, policy.alertStrategy, policy.documentation, condition, test, *getattr(test, "aggregations", [])):
                if part.all_unrecognized_fields():
                    return f"unknown fields {part.all_unrecognized_fields()}"
    except (Exception, SystemExit) as error:
        return repr(error)
    return ""


cli = gcloud_main.CreateCLI([])
json.dump([check(c["Args"], c["Stdin"]) for c in json.load(sys.stdin)], sys.stdout)
