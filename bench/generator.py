"""Draws queries over the tables of search/schema.sql, from single lookups to whole reports.

A query's answer is fixed but for ties under the LIMIT that ends it. To add a shape, write a method
of Generator that returns the query, and name it in SHAPES.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta


@dataclass(frozen=True)
class Case:
    shape: str
    set_up: list[str]  # statements that the query needs in its connection
    query: str


@dataclass(frozen=True)
class Table:
    """What a shape can use of a table, whichever it is."""

    name: str
    measures: list[str]  # numbers
    groups: list[str]
    orders: list[str]  # with a btree and without


ACCOUNT = Table(
    "account", ["balance", "city"], ["plan", "country", "city"], ["id", "email", "balance"]
)
PURCHASE = Table(
    "purchase",
    ["price", "fee", "kind", "length(url)"],
    ["kind", "status", "tenant", "account", "url", "at::date", "upper(status)", "left(url, 5)"],
    ["id", "at", "price", "fee", "url", "account"],
)
LOG = Table("log", ["ms"], ["level", "account", "date_trunc('month', at)"], ["at", "ms", "account"])


class Generator:
    def __init__(self, seed: int, number: int, purchases: int, accounts: int) -> None:
        """A case depends on its seed and number alone, so it can be run again by itself."""
        self.random = random.Random(f"{seed}/{number}")
        self.number = number
        self.purchases = purchases
        self.accounts = accounts
        self.set_up: list[str] = []

    def case(self) -> Case:
        shape = self.random.choice(SHAPES)
        query = " ".join(shape(self).split())
        return Case(shape.__name__, self.set_up, query)

    # Parts of queries

    def one_of(self, *choices: str) -> str:
        return self.random.choice(choices)

    def size(self, most: int) -> int:
        """From 1 to `most`, with each order of magnitude as likely as the next."""
        return int(most ** self.random.random())

    def table(self) -> Table:
        return self.random.choice([PURCHASE, PURCHASE, PURCHASE, LOG, ACCOUNT])

    def bounds(self, most: int) -> tuple[int, int]:
        width = self.size(most)
        low = self.random.randint(0, most - width)
        return low, low + width

    def between(self, column: str, most: int) -> str:
        return "{} BETWEEN {} AND {}".format(column, *self.bounds(most))

    def times(self) -> tuple[datetime, datetime]:
        low, high = (datetime(2024, 1, 1) + timedelta(minutes=m) for m in self.bounds(525_600))
        return low, high

    def period(self, column: str) -> str:
        low, high = self.times()
        return f"{column} >= '{low}' AND {column} < '{high}'"

    def conditions(self, table: Table, t: str) -> list[str]:
        """Some have a btree, some mislead the planner's estimates, and some pass no row."""
        if table is ACCOUNT:
            city = self.size(400) - 1
            return [
                self.between(f"{t}.id", self.accounts),
                self.between(f"{t}.balance", 10_000),
                f"{t}.city = {city} AND {t}.country = {city // 20}",
                f"{t}.plan = '{self.one_of('free', 'firm', 'none')}'",
                f"{t}.email LIKE '{self.one_of('user1%', '%abc%', '%.com', '%.org')}'",
                f"upper({t}.plan) = 'FREE'",
            ]
        account = self.size(self.accounts)
        common = [
            self.period(f"{t}.at"),
            f"{t}.account = {account}",
            f"{t}.account IN ({', '.join(str(self.size(self.accounts)) for _ in range(5))})",
            f"extract(year FROM {t}.at) = {self.one_of('2024', '2024', '2023')}",
            f"{t}.id % {self.size(1000) + 1} = 0",
        ]
        if table is LOG:
            level = self.one_of("info", "error", "fatal", "debug")
            return [*common, f"{t}.level = '{level}'", f"{t}.ms > {self.size(6000)}"]
        return [
            *common,
            self.between(f"{t}.id", self.purchases),
            self.between(f"{t}.price", 1_000_000),
            f"{t}.tenant = {self.size(200) - 1}",
            f"{t}.account = {account} AND {t}.tenant = {account * 200 // self.accounts}",
            f"{t}.status = '{self.one_of('Open', 'Void', 'Done', 'Lost')}'",
            f"{t}.status = 'Open' AND {t}.at < '2024-12-01'",
            f"lower({t}.status) = '{self.one_of('done', 'open')}'",
            f"{t}.kind = {self.random.randrange(13)}",
            f"({t}.kind = 1 OR {t}.fee > {self.size(500)})",
            f"{t}.url {self.one_of('=', '<>')} '/home'",
            f"{t}.url {self.one_of('LIKE', 'ILIKE')} '{self.one_of('/p/a%', '%ref=7', '%zz%')}'",
            f"{t}.note {self.one_of('IS NULL', 'IS NOT NULL')}",
            f"{t}.note LIKE '%abc%'",
            f"{t}.tag = '{self.one_of('k7', 'none')}'",
        ]

    def where(self, table: Table, alias: str = "t") -> str:
        chosen = self.random.sample(self.conditions(table, alias), self.random.choice([1, 1, 2, 3]))
        return " AND ".join(chosen)

    def order(self, table: Table, alias: str = "t") -> str:
        direction = self.one_of("", " DESC")
        column = self.one_of(*table.orders)
        tie_break = "" if column in ("id", "email") else f", {alias}.id{direction}"
        return f"ORDER BY {alias}.{column}{direction}{tie_break}"

    def limit(self) -> str:
        return f"LIMIT {self.size(200)}{self.one_of('', '', '', ' OFFSET 500')}"

    def aggregate(self, table: Table) -> str:
        measure, group = self.one_of(*table.measures), self.one_of(*table.groups)
        function = self.one_of("sum", "avg", "min", "max")
        return self.one_of("count(*)", f"{function}({measure})", f"count(DISTINCT {group})")

    def loop(self) -> str:
        """A few accounts, as `a`, for each of which something else is run."""
        low = self.size(self.accounts)
        return f"(SELECT * FROM account WHERE id BETWEEN {low} AND {low + self.size(100)}) a"

    def correlation(self, key: str) -> tuple[Table, str]:
        """A table, as `t`, and a condition that ties it to `key`, an account's id."""
        width = self.size(1000)
        table, condition = self.random.choice(
            [
                (PURCHASE, f"t.account = {key}"),
                (PURCHASE, f"t.price BETWEEN {key} AND {key} + {width}"),
                (PURCHASE, f"t.id > {key} AND t.id < {key} + {width}"),
                (PURCHASE, f"t.tenant = {key} % 200"),
                (LOG, f"t.account = {key}"),
            ]
        )
        return table, self.one_of(condition, f"{condition} AND {self.where(table)}")

    # Shapes

    def first_rows(self) -> str:
        table = self.table()
        return f"SELECT * FROM {table.name} t WHERE {self.where(table)} LIMIT {self.size(200)}"

    def page(self) -> str:
        table = self.table()
        return f"""SELECT {self.one_of("*", "t.id")} FROM {table.name} t
            WHERE {self.where(table)} {self.order(table)} {self.limit()}"""

    def queue(self) -> str:
        return f"""SELECT t.id FROM purchase t WHERE {self.where(PURCHASE)}
            ORDER BY t.id LIMIT {self.size(20)} FOR UPDATE SKIP LOCKED"""

    def exists(self) -> str:
        table = self.table()
        return f"SELECT EXISTS (SELECT FROM {table.name} t WHERE {self.where(table)})"

    def extremes(self) -> str:
        table = self.table()
        column = self.one_of(*table.orders)
        wanted = self.one_of(f"min({column})", f"max({column})", f"min({column}), max({column})")
        return f"SELECT {wanted} FROM {table.name} t WHERE {self.where(table)}"

    def total(self) -> str:
        table = self.table()
        return f"SELECT {self.aggregate(table)} FROM {table.name} t WHERE {self.where(table)}"

    def groups(self) -> str:
        table = self.table()
        return f"""SELECT {self.one_of(*table.groups)}, {self.aggregate(table)}
            FROM {table.name} t WHERE {self.where(table)}
            GROUP BY 1 ORDER BY {self.one_of("1", "2 DESC, 1")} {self.limit()}"""

    def distinct(self) -> str:
        table = self.table()
        return f"""SELECT DISTINCT {self.one_of(*table.groups)} FROM {table.name} t
            WHERE {self.where(table)} {self.one_of("", "ORDER BY 1")} LIMIT {self.size(20)}"""

    def join_page(self) -> str:
        table = self.random.choice([PURCHASE, LOG])
        return f"""SELECT t.id, a.email FROM {table.name} t JOIN account a ON a.id = t.account
            WHERE {self.where(table)} AND {self.one_of("true", self.where(ACCOUNT, "a"))}
            {self.order(table)} {self.limit()}"""

    def join_total(self) -> str:
        table = self.random.choice([PURCHASE, LOG])
        return f"""SELECT a.{self.one_of("id", *ACCOUNT.groups)}, count(t.id)
            FROM account a {self.one_of("JOIN", "LEFT JOIN")} {table.name} t
                ON a.id = t.account AND {self.one_of("true", self.where(table))}
            WHERE {self.where(ACCOUNT, "a")} GROUP BY 1 ORDER BY 2 DESC, 1 {self.limit()}"""

    def semi_join(self) -> str:
        bought, logged = (
            f"""{self.one_of("", "", "NOT")} EXISTS
                (SELECT FROM {table.name} t WHERE t.account = a.id AND {self.where(table)})"""
            for table in (PURCHASE, LOG)
        )
        test = self.one_of(bought, logged, f"({bought} OR {logged})")
        rows = f"FROM account a WHERE {self.where(ACCOUNT, 'a')} AND {test}"
        return self.one_of(f"SELECT count(*) {rows}", f"SELECT id {rows} ORDER BY id LIMIT 20")

    def lateral(self) -> str:
        table, condition = self.correlation("a.id")
        rows = f"SELECT t.id FROM {table.name} t WHERE {condition}"
        return self.one_of(
            f"SELECT count(*) FROM {self.loop()}, LATERAL ({rows} LIMIT 1) x",
            f"SELECT sum(x.id) FROM {self.loop()}, LATERAL ({rows} {self.order(table)} LIMIT 3) x",
        )

    def subquery(self) -> str:
        table, condition = self.correlation("a.id")
        return f"""SELECT a.id, (SELECT {self.aggregate(table)} FROM {table.name} t
            WHERE {condition}) FROM {self.loop()} ORDER BY 1"""

    def function(self) -> str:
        table, condition = self.correlation("$1")
        name = f"pg_temp.f{self.number}"
        query = f"SELECT {self.aggregate(table)} FROM {table.name} t WHERE {condition}"
        body = self.one_of(f"sql AS $${query}$$", f"plpgsql AS $$BEGIN RETURN ({query}); END$$")
        self.set_up.append(f"CREATE FUNCTION {name}(int) RETURNS numeric STABLE LANGUAGE {body}")
        return f"SELECT sum({name}(a.id)) FROM {self.loop()}"

    def generic_plan(self) -> str:
        period = "'{}', '{}'".format(*self.times())
        table, condition, values = self.random.choice(
            [
                (PURCHASE, "price BETWEEN $1 AND $2", "{}, {}".format(*self.bounds(1_000_000))),
                (PURCHASE, "id > $1 AND id <= $2", "{}, {}".format(*self.bounds(self.purchases))),
                (PURCHASE, "tenant = $1 AND kind = $2", f"{self.size(200) - 1}, 3"),
                (PURCHASE, "status = $1 AND fee > $2", f"'{self.one_of('Done', 'Void')}', 1"),
                (PURCHASE, "at >= $1 AND at < $2", period),
                (LOG, "at >= $1 AND at < $2", period),
            ]
        )
        rows = f"FROM {table.name} t WHERE {condition}"
        query = f"SELECT {self.aggregate(table)} {rows}"
        if self.random.random() < 0.5:
            query = f"SELECT * {rows} {self.order(table)} LIMIT $3"
            values += f", {self.size(200)}"
        self.set_up += [
            "SET plan_cache_mode = force_generic_plan",
            f"PREPARE p{self.number} AS {query}",
        ]
        return f"EXECUTE p{self.number}({values})"


SHAPES: list[Callable[[Generator], str]] = [
    Generator.first_rows,
    Generator.page,
    Generator.queue,
    Generator.exists,
    Generator.extremes,
    Generator.total,
    Generator.groups,
    Generator.distinct,
    Generator.join_page,
    Generator.join_total,
    Generator.semi_join,
    Generator.lateral,
    Generator.subquery,
    Generator.function,
    Generator.generic_plan,
]
