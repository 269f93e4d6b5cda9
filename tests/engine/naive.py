"""A slow and obvious version of the compiled loop, written from docs/kld.md.

It starts from a copy of the fitted tables, works in doubles, and returns the total wealth.
"""

import math

import numpy as np

from river_kld.engine import state as tables
from river_kld.engine.labels import alternatives as classes
from river_kld.numerics.bins import ABSENT, CATEGORIES, NUMBERS, OTHER, REPEAT, STILL_ABSENT
from river_kld.rows.codes import LARGEST, MISSING


def as_dict(record):
    fields = {name: record[name] for name in record.dtype.names}
    return {k: as_dict(v) if v.dtype.names else np.array(v, float) for k, v in fields.items()}


def settle(account, weights, now):
    elapsed, account["visited_at"] = now - account["visited_at"], now
    account["rows"] += 1
    account["sums"] += weights
    scores = weights * np.minimum(account["rows"] / account["sums"], account["caps"])
    scores = scores * math.exp(-account["floor"] * elapsed)
    scores = (1 + account["exponents"] * (scores ** (1 / 16) - 1)) ** 16
    kept = account["wealth"] * max(1 - elapsed * account["discount"], 0)
    account["wealth"] = (kept + account["stakes"] * elapsed) * scores


def bin_of(bins, value):
    edges, is_number = list(bins["edges"]), abs(value) <= LARGEST
    if value == MISSING:
        return ABSENT
    if bins["kind"] == CATEGORIES:
        return edges.index(value) if value in edges else OTHER
    fits = is_number == (bins["kind"] == NUMBERS)
    return sum(edge < value for edge in edges) if fits else OTHER


def at(cycle, part, now):
    slots = int(cycle["slots"])
    slot, within = divmod(now / cycle["period"] * slots + 1e-6, 1)
    before, here, after = (cycle[part][int(slot + step) % slots] for step in (-1, 0, 1))
    slopes = here - before, after - here
    slope = min(slopes, key=abs) if slopes[0] * slopes[1] > 0 else 0
    return here + slope * (within - cycle["centre"])


def outcome_of(channel, value, is_repeat, now):
    forecast, cycle, spread = channel["forecast"], channel["forecast"]["cycle"], 1
    if forecast["is_used"] and abs(value) <= LARGEST:
        baseline = forecast["level"]
        if forecast["uses_cycle"]:
            baseline = baseline + cycle["unit"] * at(cycle, "profile", now)
            spread = max(1 + at(cycle, "spread", now) * tables.SPREAD_STEP, 0.25)
        past = forecast["past"]
        expected = forecast["coefficients"] @ past
        value = value - baseline - expected
        seen = expected + np.clip(value, -forecast["reach"], forecast["reach"])
        means = [
            mean + 2 * (seen - mean) / (span + 1) for mean, span in zip(past[2:], tables.SPANS)
        ]
        forecast["past"] = np.array([seen, past[0], *means])
        value = value / spread if abs(value) > forecast["grain"] else 0.0
    if is_repeat and value == MISSING:
        return STILL_ABSENT
    return REPEAT if is_repeat and channel["bins_repeats"] else bin_of(channel["bins"], value)


def feature_wealth(state, rows):
    columns, pairs, directions = ([as_dict(c) for c in each] for each in state.features.channels)
    motion = state.features.motion.astype(float)
    for now, row in enumerate(rows, state.head["features"]["rows"][0] + 1):
        scores = []
        for channel, value in zip(columns, row):
            outcome = outcome_of(channel, value, value == channel["runs"]["previous"], now)
            channel["runs"]["previous"] = value
            scores.append(channel["scores"][outcome])
            settle(channel["account"], channel["weights"][outcome], now)
        for channel in pairs:
            first, second = (scores[int(each)] for each in channel["pair"])
            outcome = bin_of(channel["bins"], first * (second - channel["pair_slope"] * first))
            if first and second:
                settle(channel["account"], channel["weights"][outcome], now)
        for channel, value in zip(directions, projections(motion, scores, directions)):
            settle(channel["account"], channel["weights"][bin_of(channel["bins"], value)], now)
        yield sum(channel["account"]["wealth"].sum() for channel in columns + pairs + directions)


def projections(motion, scores, directions):
    if not directions:
        return []
    n, scores = directions[0]["account"]["rows"], motion[tables.MEMBERS] * scores
    left = (scores - motion[tables.MEANS]) * math.sqrt(n / (n + 1))
    motion[tables.MEANS] = (n * motion[tables.MEANS] + scores) / (n + 1)
    factors, averages = motion[tables.FACTORS :], motion[tables.AVERAGES : tables.FACTORS]
    left -= factors @ left @ factors
    along = averages @ left / np.linalg.norm(averages, axis=1)
    averages += np.array(tables.DIRECTION_RATES)[:, None] * (left - averages)
    return along


def normalised(values):
    return values / values.sum()


def class_weights(model, shares, usual, k):
    n, happened = len(shares) - 1, np.eye(len(shares))[k]
    confidence = min(shares[usual], 0.75)
    goes_wrong = (0.1 if k == usual else 1) / (0.1 * confidence + 1 - confidence)
    p, q = shares, normalised(np.append(1 - shares[:-1], 0.05))
    if model["has_memory"]:
        past, forecasts = model["surprises"][..., : n + 1], []
        mirror = -past[0, :-1] / max(n - 1, 1)
        past[1, :-1] += (mirror - past[1, :-1]) / (1 + model["relabelling"])
        for own, plain in zip(past, (p, q)):
            scores = model["memory"][0] * np.log(plain) + model["memory"][1:] @ own
            forecasts.append(normalised(np.exp(scores - scores.max())))
            own[:-1] += np.array(tables.SURPRISE_RATES)[:, None] * (happened - plain - own[:-1])
            own[-1] += tables.SURPRISE_RATES[-1] * (np.log(plain) - own[-1])
        p, q = forecasts
        model["relabelling"] = min((model["relabelling"] + 0.1) * q[k] / p[k], 1e6)

    after = [(1 - share) * p + share * q for share in classes.RELABELLED]
    after += [goes_wrong * p, normalised(p**2), (p + normalised(p**2)) / 2, normalised(p**0.5)]
    groups = min(max(n, 2), classes.MOST_GROUPS)
    for group in range(groups):
        inside = np.append(np.arange(n) % groups == group, False)
        for odds, taken in list(zip(classes._ODDS, classes._TAKEN))[: 24 // groups]:
            tilted = normalised(p * np.where(inside, odds, 1))
            after.append((1 - taken) * tilted + taken * normalised(p * inside))
    after += [p] * (tables.BETS - len(after))
    return np.clip(np.array(after)[:, k] / p[k], 1 / 200, 200)


def concept_wealth(state, rows, labels):
    [model], inputs, terms, nodes, accounts = ([as_dict(r) for r in t] for t in state.concept[1:])
    n = int(model["n_classes"])
    for now, (row, label) in enumerate(zip(rows, labels), state.head["concept"]["rows"][0] + 1):
        values = [0, 0] + [row[int(each["column"])] for each in inputs[2:]]
        scores = model["intercept"][: n + 1].copy()
        for term in terms:
            source, value = inputs[int(term["input"])], values[int(term["input"])]
            at = bin_of(source["bins"], value)
            scaled = np.interp(value, [source["low"], source["high"]], [0, 1])
            scores += (term["offset"][at] + term["slope"][at] * scaled) * term["effects"][: n + 1]
        usual, shares = scores.argmax(), normalised(np.exp((scores - scores.max()).clip(-30)))
        values[:2] = (usual + shares[usual], shares[usual]) if n else (scores[0], 0)
        bins = [bin_of(source["bins"], value) for source, value in zip(inputs, values)]
        node = nodes[0]
        while node["left"]:
            goes_left = int(node["left_bins"]) & 2 ** bins[int(node["input"])]
            node = nodes[int(node["left"]) + (not goes_left)]

        if n:
            shares[:n] = (1 - model["noise"]) * shares[:n] + model["noise"] / n
            shares = normalised((shares + 1e-4) * node["effects"][: n + 1])
            k = [*model["classes"][:n], label].index(label)
            weights = class_weights(model, shares, usual, k)
        else:
            left = label - model["origin"] - model["unit"] * (scores[0] + node["effects"][0])
            left *= abs(left) >= 1e-4 * model["unit"]
            weights = model["target"]["weights"][outcome_of(model["target"], left, False, now)]

        regions = [0, node["region"], model["class_regions"][usual]]
        regions += [each for source, at in zip(inputs, bins) for each in source["regions"][at]]
        tails = [int(source["tail"][at]) for source, at in zip(inputs, bins)]
        regions += [model["corners"][a, b] for a in tails for b in tails if 0 <= a < b]
        for region in regions:
            if region >= 0:
                settle(accounts[int(region)], weights, now)
        yield math.fsum(account["wealth"].sum() for account in accounts)
