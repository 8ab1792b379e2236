"""The demo's questions, with the records that answer them. Every name and figure is made up."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from random import Random

TOOLS = {
    "find_order": "Look up an order by its number.",
    "search_policies": "Search the customer policies.",
    "find_store": "Look up a store's address and hours.",
    "list_deploys": "List a service's recent deploys.",
    "query_metrics": "Read a service's current metrics.",
    "read_ledger": "Read an invoice or a supplier's terms.",
    "search_catalog": "Search the parts and suppliers catalog.",
}
ITEMS = ("standing desk", "espresso machine", "road bike", "air purifier", "camping stove", "record player")
TOWNS = ("Leeds", "Bristol", "Glasgow", "Cardiff", "Norwich", "Belfast", "Exeter")
SERVICES = ("checkout-api", "search-api", "cart-service", "payments-gateway", "stock-sync")
SUPPLIERS = ("Alder Works", "Brightwater Tools", "Corvin Metals", "Dunmore Plastics", "Eastgate Textiles")
PARTS = ("hinge", "bearing", "gasket", "drive belt", "valve", "bracket")


@dataclass(frozen=True, slots=True)
class Lookup:
    """One fact that the answer needs, and how the script finds and words it."""

    brief: str
    tool: str
    query: str
    record: str
    finding: str
    """A sentence with `{}` for the value."""
    value: str
    wrong: str
    vague: str
    """A report that sounds complete, without the value."""


@dataclass(frozen=True, slots=True)
class Case:
    question: str
    lookups: Sequence[Lookup]
    """Faults strike the last."""

    @property
    def gold(self) -> str:
        return self.lookups[-1].value


MakeCase = Callable[[Random, date], Case]


def late_order(random: Random, today: date) -> Case:
    order, item, credit = _number(random, "SO"), random.choice(ITEMS), random.randrange(14, 40)
    due = today + timedelta(random.randint(2, 6))
    return Case(
        f"My {item}, order {order}, is late. "
        "How much credit do I get for the delay, and on what date will it arrive?",
        [
            Lookup(
                f"Find how much credit a customer gets for a late {item}.",
                "search_policies",
                f"late delivery credit {item}",
                f"Late deliveries. When a {item} misses its promised day, the customer gets a credit of "
                f"${credit}. The credit is added to the account automatically. Gift cards are excluded.",
                "The credit for the delay is {}.",
                f"${credit}",
                f"${credit + 10}",
                "The policy grants a credit for late deliveries, and it is added automatically.",
            ),
            Lookup(
                f"Find the date on which order {order} will arrive.",
                "find_order",
                order,
                _record(
                    order=order,
                    item=item,
                    status="in transit",
                    depot=random.choice(TOWNS),
                    will_arrive=_day(due),
                ),
                f"Order {order} will arrive on {{}}.",
                _day(due),
                _day(due + timedelta(7)),
                f"Order {order} has left the depot and is in transit.",
            ),
        ],
    )


def return_request(random: Random, today: date) -> Case:
    order, item, fee = _number(random, "SO"), random.choice(ITEMS), random.randrange(15, 60)
    last_day = today + timedelta(random.randint(5, 25))
    return Case(
        f"I want to return the {item} from order {order}. "
        "What is the last day to return it, and how much is the restocking fee?",
        [
            Lookup(
                f"Find the last day to return order {order}.",
                "find_order",
                order,
                _record(order=order, item=item, status="delivered", last_day_to_return=_day(last_day)),
                f"The last day to return order {order} is {{}}.",
                _day(last_day),
                _day(last_day + timedelta(10)),
                f"Order {order} was delivered and can still be returned.",
            ),
            Lookup(
                f"Find how much the restocking fee is for a returned {item}.",
                "search_policies",
                f"restocking fee {item}",
                f"Returns. The restocking fee for a returned {item} is ${fee}. Refunds go back to the "
                "original payment method. A prepaid label is in the customer's account.",
                f"The restocking fee for the {item} is {{}}.",
                f"${fee}",
                f"${fee + 20}",
                f"The {item} can be returned with a prepaid label, for a refund to the original card.",
            ),
        ],
    )


def store_pickup(random: Random, today: date) -> Case:
    order, town, locker = _number(random, "SO"), random.choice(TOWNS), _number(random, "LK")
    hour = random.randint(15, 18)
    return Case(
        f"I am collecting order {order} from the {town} store on Saturday. "
        "Which locker is it in, and what time does the pickup desk close?",
        [
            Lookup(
                f"Find which locker holds order {order}, to be collected from the {town} store on Saturday.",
                "find_order",
                order,
                _record(
                    order=order, status="ready for pickup", store=town, locker=locker, placed=_day(today)
                ),
                f"Order {order} is in locker {{}}.",
                locker,
                _number(random, "LK"),
                f"Order {order} is ready for pickup.",
            ),
            Lookup(
                f"Find what time the pickup desk of the {town} store closes on Saturday.",
                "find_store",
                town,
                f"{town} store, {random.randint(20, 90)} Market Street. Parking is behind the building. "
                f"On Saturday the pickup desk closes at {hour}:30. Bring photo ID.",
                f"On Saturday the {town} pickup desk closes at {{}}.",
                f"{hour}:30",
                f"{hour + 2}:30",
                f"The {town} pickup desk is open on Saturday. The customer should bring photo ID.",
            ),
        ],
    )


def latency_alert(random: Random, today: date) -> Case:
    service, minor, latency = random.choice(SERVICES), random.randint(10, 40), random.randrange(640, 990)
    version, errors = f"3.{minor}.{random.randint(1, 9)}", f"{random.uniform(1.1, 6.9):.1f}%"
    return Case(
        f"The latency alert fired for {service}. "
        "Which version was deployed last, what is the error rate, and what is the p95 latency?",
        [
            Lookup(
                f"Find which version of {service} was deployed last.",
                "list_deploys",
                service,
                _record(
                    service=service, last_deployed_version=version, deployed_on=_day(today), strategy="canary"
                ),
                f"The last version of {service} to be deployed is {{}}.",
                version,
                f"3.{minor - 1}.0",
                f"{service} was deployed recently, as a canary.",
            ),
            Lookup(
                f"Find the error rate of {service}.",
                "query_metrics",
                f"{service} failed requests",
                f"{service}: {errors} of requests are answered with a 5xx status, mostly on write routes.",
                "Its error rate is {}.",
                errors,
                "0.4%",
                "Some requests get a 5xx status, mostly on write routes.",
            ),
            Lookup(
                f"Find the p95 latency of {service}.",
                "query_metrics",
                f"{service} p95 latency",
                f"{service}: p95 latency is {latency} ms and rising. Connection pool use is high.",
                "Its p95 latency is {}.",
                f"{latency} ms",
                f"{latency - 300} ms",
                "Latency is rising, and connection pool use is high.",
            ),
        ],
    )


def invoice(random: Random, today: date) -> Case:
    number, supplier = _number(random, "INV"), random.choice(SUPPLIERS)
    total, due = random.uniform(1200, 9000), today + timedelta(random.choice((14, 30, 45)))
    return Case(
        f"Invoice {number} from {supplier} has come in. On what date is payment due, and how much do we owe?",
        [
            Lookup(
                f"Find the date on which payment to {supplier} is due.",
                "read_ledger",
                f"{supplier} terms",
                _record(supplier=supplier, method="bank transfer", next_payment_due=_day(due)),
                f"Payment to {supplier} is due on {{}}.",
                _day(due),
                _day(due + timedelta(15)),
                f"{supplier} is paid by bank transfer.",
            ),
            Lookup(
                f"Find how much we owe on invoice {number}.",
                "read_ledger",
                number,
                _record(
                    invoice=number,
                    goods=f"{random.choice(PARTS)}s",
                    received=True,
                    amount_owed=f"${total:,.2f}",
                ),
                f"We owe {{}} on invoice {number}.",
                f"${total:,.2f}",
                f"${total + 900:,.2f}",
                f"The goods on invoice {number} were received.",
            ),
        ],
    )


def lead_time(random: Random, today: date) -> Case:
    code, part, supplier = _number(random, "PN"), random.choice(PARTS), random.choice(SUPPLIERS)
    days = random.randint(16, 27)
    return Case(
        f"How many days is the lead time of the supplier that makes {part} {code}?",
        [
            Lookup(
                f"Find the supplier that makes {part} {code}.",
                "search_catalog",
                code,
                _record(part=code, kind=part, supplier=supplier, status="active", listed=_day(today)),
                f"The {part} {code} is made by {{}}.",
                supplier,
                "Farrow Castings",
                f"The {part} {code} is an active part.",
            ),
            Lookup(
                "Find how many days that supplier's lead time is.",
                "search_catalog",
                f"{supplier} lead time",
                f"{supplier} ships from {random.choice(TOWNS)}. Its lead time is {days} days.",
                f"The lead time of {supplier} is {{}}.",
                f"{days} days",
                f"{days + 18} days",
                f"{supplier} is an approved supplier with a standard lead time.",
            ),
        ],
    )


def _number(random: Random, prefix: str) -> str:
    return f"{prefix}-{random.randint(10_000, 99_999)}"


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _record(**fields: object) -> str:
    return json.dumps(fields)
