"""One-use stand-ins for the token, for the places where a browser can only follow a link."""

import secrets
from datetime import timedelta

from sqlalchemy import Connection, func

from rimline_store.tables import tickets

LIFETIME = timedelta(minutes=10)


def issue_ticket(db: Connection) -> str:
    ticket = secrets.token_urlsafe()
    db.execute(tickets.insert().values(ticket=ticket, due=func.now() + LIFETIME))
    return ticket


def redeem_ticket(db: Connection, ticket: str) -> bool:
    valid = (tickets.c.ticket == ticket) & (tickets.c.due > func.now())
    return ticket.isprintable() and db.execute(tickets.delete().where(valid)).rowcount == 1
