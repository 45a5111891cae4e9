"""Print the data of the installed genai-prices package as JSON, for `prism card import`."""

import json
import sys
from datetime import date, time
from decimal import Decimal

from genai_prices.data import providers


def encode(value: object) -> object:
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    # A trailing underscore keeps a name such as `or` from being a keyword.
    return {
        name.rstrip("_"): member
        for name, member in vars(value).items()
        if member is not None and not name.startswith("_") and name != "extractors"
    }


json.dump(providers, sys.stdout, default=encode)
