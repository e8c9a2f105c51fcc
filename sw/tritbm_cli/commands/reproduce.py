"""`tritbm reproduce`: one of the papers' experiments, with their figures beside ours."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tritbm.errors import InputError
from tritbm.io.atomic import check_writable, write_files
from tritbm.io.overwrite import guard_outputs
from tritbm_cli.arguments import positive_int
from tritbm_cli.outcome import Outcome
from tritbm_papers.experiments import BENCHMARKS, EXPERIMENTS, reproduce


def add_arguments(parser: ArgumentParser) -> None:
    names = "; ".join(f"{name}: {summary}" for name, summary in EXPERIMENTS.items())
    add = parser.add_argument
    add("name", metavar="NAME", choices=EXPERIMENTS, help=names)
    add("-o", "--output", metavar="DIR", type=Path, required=True, help="for tables and figures")
    add("--data", metavar="DIR", type=Path, help="a folder with mnist/, yalefaces/ or ticc/")
    add("--ticc", metavar="DIR", type=Path, help="TiCC's images, with a subfolder for each letter")
    add("--quick", action="store_true", help="small models on the bundled digits, in seconds")
    add("--runs", metavar="N", type=positive_int, help="repeat each measurement N times")
    add("--only", nargs="+", choices=BENCHMARKS, default=[], help="the data sets to run on")
    add("--cache", metavar="DIR", type=Path, help="for finished trials (default: OUTPUT/cache)")
    where = parser.add_mutually_exclusive_group().add_argument
    where("--jobs", metavar="N", type=positive_int, help="run trials in N processes")
    where("--scheduler", metavar="ADDRESS", help="run trials on this Dask cluster")


def run(args: Namespace) -> Outcome:
    from joblib import parallel_config

    from tritbm_papers.study import Study, dask_cluster

    cache = args.cache or args.output / "cache"
    for folder in (args.output, cache):
        check_writable(folder, folder=True)
    for flag, folder in (("--data", args.data), ("--ticc", args.ticc)):
        if folder is not None and not folder.is_dir():
            raise InputError(f"{flag} needs a folder, and {folder} is not one.")

    only = tuple(dict.fromkeys(args.only))
    study = Study(cache, args.data, args.ticc, args.quick, args.runs, only, progress=True)
    with dask_cluster(args.scheduler) if args.scheduler else parallel_config(n_jobs=args.jobs):
        findings = reproduce(args.name, study)
    files = findings.files(args.name)
    record = args.output / f"{args.name}.json"
    is_earlier = record.is_file() and b'"claims": [' in record.read_bytes()
    guard_outputs((args.output / name for name in files), is_ours=lambda _: is_earlier)
    write_files(args.output, files)
    return Outcome(
        {**findings.to_json(), "files": [args.output / name for name in files]},
        f"{findings.markdown()}\n\nWrote {', '.join(files)} in {args.output}.",
    )
