from django.urls import URLResolver, get_resolver, reverse

READS, WRITES = ("GET", "HEAD", "OPTIONS"), ("POST", "PUT", "PATCH", "DELETE")


class Route:
    """A line of the table: who may read a route and who may write to it (by default, the same).

    `customer`, `pipeline` and `sla` in an address are filled in. `pk` names one of the things in world.py.
    Other parts of the address, and `query`, are given as text. `answers` lists statuses, such as 404, that
    are right for an admitted caller although they usually mean a refusal.
    """

    def __init__(self, name, read, write=None, *, pk=None, query="", answers=(), **parts):
        self.name, self.read, self.write = name, read, read if write is None else write
        self.pk, self.query, self.answers, self.parts = pk, query, set(answers), parts

    def __str__(self):
        return "-".join([self.name, *map(str, self.parts.values())])

    def admits(self, caller, method):
        return caller in (self.read if method in READS else self.write)

    @property
    def takes(self):
        """The names of the parts of its address."""
        return set(get_resolver().reverse_dict[self.name][0][0][1])

    def address(self, world, **instead):
        parts = {"customer": world.customer.slug, "pipeline": world.pipeline.slug, "sla": world.sla.slug}
        parts |= self.parts | ({"pk": getattr(world, self.pk).pk} if self.pk else {}) | instead
        path = reverse(self.name, kwargs={name: parts[name] for name in self.takes})
        return f"{path}?{self.query.format(**vars(world))}" if self.query else path


def routed(patterns=None):
    """Every route of the site."""
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        yield from routed(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern]
