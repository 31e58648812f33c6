"""The stored hierarchy, as a user walks it in Cypher."""

from collections import defaultdict

WALK = """
    MATCH (i:Item)-[:IN_BRANCH|PART_OF*]->(b:Branch) WHERE b.first_level <= $level AND $level <= b.last_level
    RETURN i.id, b.id, b.size"""


def groups(pairs):
    """The sets of two or more items that share a label."""
    members = defaultdict(set)
    for item, label in pairs:
        members[label].add(item)
    return {frozenset(group) for group in members.values() if len(group) > 1}


def walked_levels(db):
    levels = []
    for level in db.levels()["level"]:
        rows = db.query(WALK, {"level": level}).rows()
        levels.append(groups((item, branch) for item, branch, _ in rows))
        assert (
            len(rows) == len({item for item, _, _ in rows}) == sum({b: size for _, b, size in rows}.values())
        )
    return levels
