"""Random einops patterns for a shape."""

from random import Random


def spell(groups: list[list[str]], rng: Random) -> str:
    def one(group: list[str]) -> str:
        if len(group) == 1 and (group == ["..."] or rng.random() < 0.8):
            return group[0]
        return f"({' '.join(group)})" if group or rng.random() < 0.5 else "1"

    return " ".join(map(one, groups))


def random_pattern(rng: Random, shape: list[int]) -> tuple[str, dict[str, int]]:
    """A pattern and its sizes. Now and then they have a fault."""
    sizes: dict[str, int] = {}
    left: list[list[str]] = []
    for axis, extent in enumerate(shape):
        group = [f"a{axis}"] if extent != 1 or rng.random() < 0.6 else []
        while group and extent and rng.random() < 0.4:
            name = f"f{len(sizes)}"
            sizes[name] = rng.choice([n for n in range(1, extent + 1) if extent % n == 0])
            extent //= sizes[name]
            group.insert(rng.randint(0, len(group)), name)
        left.append(group)
    if rng.random() < 0.4:
        start = rng.randint(0, len(left))
        left[start : rng.randint(start, len(left))] = [["..."]]
    words = [word for group in left for word in group]
    sizes = {name: size for name, size in sizes.items() if name in words}
    if rng.random() < 0.3:
        words.append(rng.choice(["2", "new"]))
        sizes |= {"new": rng.randint(1, 3)} if "new" in words else {}
    if rng.random() < 0.7:
        rng.shuffle(words)
    match rng.randrange(40):
        case 0:
            words = words[1:]
        case 1:
            words += words[:1]
        case 2:
            left.append(["extra"])
            words.append("extra")
        case 3 | 4 if sizes:
            sizes[rng.choice(list(sizes))] += 1
        case 5 if sizes:
            del sizes[rng.choice(list(sizes))]
    right: list[list[str]] = []
    for word in words:
        if right and rng.random() < 0.35:
            right[-1].append(word)
        else:
            right += [[], [word]] if rng.random() < 0.1 else [[word]]
    return f"{spell(left, rng)} -> {spell(right, rng)}", sizes
