"""Python and conda environments, and Julia depots."""

import json
import os
import shutil

from stand_ins import link, record, write

from over_limit import case

MODULE = "_C.cpython-311-x86_64-linux-gnu.so"


def site_in(folder):
    write(folder / "env/pyvenv.cfg", "home = /nowhere\ninclude-system-site-packages = false\n")
    site = folder / "env/lib/python3.11/site-packages"
    site.mkdir(parents=True)
    return site


def checked(subject="env"):
    return ["check", subject, "--gpu", "a100", "--driver", "580"]


def with_metadata(folder, name, text):
    """An environment with one compiled package, of whose metadata this file is replaced."""
    site = site_in(folder)
    module = link(site / "ops" / MODULE, code="sm80 cuda12")
    write(record(site, "ops", "1.0", [module]) / name, text)
    return checked()


def with_conda_record(folder, **fields):
    site_in(folder)
    write(folder / "env/conda-meta/a-1-0.json", json.dumps({"name": "a", "version": "1"} | fields))
    return checked()


def with_artifacts(folder, text):
    write(folder / ".julia/packages/A/slug/Artifacts.toml", text)
    return checked(".julia")


def many_names(folder, names):
    """Hard links are quicker to make than files, but a file can have only so many."""
    folder.mkdir(exist_ok=True)
    for number, name in enumerate(names):
        if number % 50_000 == 0:
            first = write(folder / name)
        else:
            os.link(first, f"{folder}/{name}")


@case("env: too large: pyvenv.cfg is over 64 KiB")
def settings_file(folder):
    site_in(folder)
    write(folder / "env/pyvenv.cfg", "home = " + "/a" * 33_000)
    return checked()


@case("env: too large: it has over 100,000 packages", is_large=True)
def packages(folder):
    many_names(site_in(folder), (f"p{n}-1.egg-info" for n in range(100_001)))
    return checked()


@case("env: too large: its packages list over 1,000,000", is_large=True)
def listed_files(folder):
    site = site_in(folder)
    first = write(site / "p0-1.dist-info/RECORD", "".join(f"m{n}.py,,\n" for n in range(100_000)))
    for number in range(1, 1000):
        (site / f"p{number}-1.dist-info").symlink_to(first.parent)
    return checked()


@case("RECORD.* too large: it has over 500,000 lines", exit_code=3)
def lines_of_record(folder):
    return with_metadata(folder, "RECORD", "a,,\n" * 500_001)


@case("RECORD.* too large: it has a path of over 4,096 bytes", exit_code=3)
def path_in_record(folder):
    return with_metadata(folder, "RECORD", "a/" * 2048 + "b.so,,\n")


@case("METADATA.* too large: it has over 2,000 requirements", exit_code=3)
def requirements(folder):
    lines = "".join(f"Requires-Dist: p{n}\n" for n in range(2001))
    return with_metadata(folder, "METADATA", "Name: ops\nVersion: 1.0\n" + lines)


@case("METADATA.* too large: a name, version or requirement is over 1,024", exit_code=3)
def version(folder):
    return with_metadata(folder, "METADATA", "Name: ops\nVersion: 1" + ".1" * 512)


@case("a.pth.* too large: it names over 10,000 paths", exit_code=3)
def lines_of_pth(folder):
    write(site_in(folder) / "a.pth", "elsewhere\n" * 10_001)
    return checked()


@case("a.pth.* too large: over 32 .pth files lead to each other", exit_code=3)
def chain_of_pth(folder):
    site = site_in(folder)
    for number in range(33):
        following = folder / f"{number}-packages"
        write(site / "a.pth", str(following))
        site = following
    return checked()


@case("env: too large: it has over 10,000 folders on sys.path", is_large=True)
def folders_on_path(folder):
    for number in range(10_000):
        (folder / str(number)).mkdir()
    write(site_in(folder) / "a.pth", "".join(f"{folder}/{n}\n" for n in range(10_000)))
    return checked()


@case("env: too large: links to folders lead to over 2,000,000 files", is_large=True)
def files_behind_links(folder):
    site = site_in(folder)
    many_names(folder / "data", map(str, range(2000)))
    for number in range(5000):
        (site / f"p{number}").symlink_to(folder / "data")
    return checked()


@case("a-1-0.json.* nested too deeply, over 64 levels", exit_code=3)
def nesting_of_conda_record(folder):
    return with_conda_record(folder, more=json.loads("[" * 64 + "]" * 64))


@case("a-1-0.json.* too large: a JSON document has over 500,000 values", exit_code=3)
def values_of_conda_record(folder):
    return with_conda_record(folder, more=[{}] * 250_000)


@case("Artifacts.toml.* too large: it is over 1 MiB", exit_code=3)
def size_of_artifacts(folder):
    return with_artifacts(folder, "a = [" + "1," * (1 << 19) + "]")


@case("Artifacts.toml.* a key of over 32 parts", exit_code=3)
def key_of_artifacts(folder):
    return with_artifacts(folder, '",".' * 32 + "a = 1")


@case("env: too large: a chain of over 256 libraries leads to .*lib257.so")
def chain_of_libraries(folder):
    package = site_in(folder) / "ops"
    link(package / MODULE, needs=["lib001.so"], rpath="$ORIGIN")
    pattern = link(folder / "libOWN.so", needs=["libNXT.so"]).read_bytes()
    for number in range(1, 258):
        library = pattern.replace(b"OWN", b"%03d" % number).replace(b"NXT", b"%03d" % (number + 1))
        (package / f"lib{number:03}.so").write_bytes(library)
    return checked()


@case("env: too large: finding its libraries takes over 1,000,000 steps", is_large=True)
def steps_of_loader(folder):
    site = site_in(folder)
    rpath = ":".join(f"/no/{n}" for n in range(3000))
    module = link(folder / MODULE, needs=["libabsent.so"], rpath=rpath)
    for number in range(340):
        (site / f"p{number}").mkdir()
        shutil.copy(module, site / f"p{number}")
    return checked()
