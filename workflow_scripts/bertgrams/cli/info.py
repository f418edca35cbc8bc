"""`bertgrams info`: check an index, and say what it holds."""

import json
from argparse import Namespace
from pathlib import Path

from bertgrams.index.folder import open_parts, read_manifest
from bertgrams.tables import printable


def describe(folder: Path) -> str:
    manifest = read_manifest(folder)
    parts, encoder, corpus = open_parts(folder, manifest), manifest["encoder"], manifest["corpus"]
    revision = f" at {encoder['revision'][:8]}" if encoder["revision"] else ""
    kept, dropped = (
        ", ".join(f"{count:,} {name}" for name, count in corpus[key].items()) or "none"
        for key in ("kept", "dropped")
    )
    sharing = "it gives away the corpus's text. Share what `bertgrams export` writes instead"
    if manifest.get("exported"):
        sharing = (
            "it was exported: it shows the corpus's words and their uses, but none of its text"
        )
    version, megabytes = manifest["bertgrams_index"], sum(map(len, parts.values())) / 1e6
    grams, k, gamma = (manifest[name] for name in ("bertgrams", "k", "gamma"))
    facts = {
        "index": f"{folder} (format {version}, {megabytes:,.1f} MB)",
        "encoder": f"{encoder['name']}{revision}, layer {encoder['layer']}",
        "BERT-grams": f"{grams:,}, with K = {k} and γ = {gamma:g}",
        "sentences": f"{kept} (fingerprint {corpus['fingerprint']})",
        "dropped": dropped,
    }
    if "calibrated_on" in corpus:
        blind, ranked = ", ".join(corpus["encoder_is_blind_to"]), corpus["calibrated_on"]
        facts["encoder"] += f"; it cannot see {blind}" if blind else ""
        facts["calibration"] = f"{ranked['sentences']:,} sentences, left out by {ranked['by']}"
    facts["likeness"] = manifest.get("background", "none; fit again to get it")
    facts["if you share it"] = sharing
    return printable("\n".join(f"{name:>15}  {value}" for name, value in facts.items()))


def main(args: Namespace) -> None:
    description = describe(args.index)
    print(json.dumps(read_manifest(args.index), indent=1) if args.json else description)
