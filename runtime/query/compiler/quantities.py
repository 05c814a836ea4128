"""The conversion of a quantity to a column's unit."""

from rowtalk.kb_store.parsing.units import are_comparable, convert_amount
from rowtalk.runtime.context.turn_context import TurnContext


def get_host_length_unit(context: TurnContext) -> str:
    return "mi" if context.units == "imperial" else "km"


def convert_quantity(amount: float, unit: str | None, target_unit: str | None) -> float | None:
    """Return `amount` in `target_unit`, or None if the two units measure different things.

    The amount is unchanged if either unit is unknown or is "degree", and for "pounds" against money.
    """
    if unit == "lb" and are_comparable("£", target_unit):
        return amount
    return convert_amount(amount, unit, target_unit)
