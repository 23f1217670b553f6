"""Write the derivation of an SVM with a data file's own numbers in it.

It covers C-SVC on two classes (-c inf is the hard margin) and epsilon-SVR. As in svm-train, the kernel is
RBF unless -t says otherwise: -t 0 gives the linear SVM that textbooks start with.
"""

import argparse
import io
import sys

from qpsvm.cli.options import add_model_options, add_table_options, model_settings, table_options

EXAMPLE = """
    qpsvm derive -t 0 -c inf funds.csv
    qpsvm derive -t 1 -d 2 -g 1 -r 1 -c inf -o xor.tex xor.csv
    qpsvm derive -s 3 -t 0 -p 0.5 --format markdown line.csv
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", help="a LIBSVM file or a table")
    where = parser.add_mutually_exclusive_group().add_argument
    where("-o", "--output", metavar="FILE", help="write a .txt, .md or .tex file")
    where("--format", choices=["text", "markdown", "latex"], help="what to print (default text)")
    add("--max-rows", metavar="N", type=int, default=12, help="abridge tables with more rows (default 12)")
    add_model_options(parser, without=("-n", "-m", "-e", "-h", "-b", "-v", "-q", "--solver"))
    add_table_options(parser)


def run(args: argparse.Namespace) -> None:
    from qpsvm.io.writing import check_stream
    from qpsvm.workflows.derive import derive_file

    check_stream(sys.stdout, [args.data])
    derivation = derive_file(args.data, model_settings(args), table_options(args), args.output, args.max_rows)
    if args.output is None:
        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
            sys.stdout.reconfigure(encoding="utf-8")  # the output is a document, whatever the locale
        sys.stdout.write(getattr(derivation, args.format or "text")())
