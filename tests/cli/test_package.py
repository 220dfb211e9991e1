"""The Debian package, unpacked outside the checkout. Nothing is installed on this machine."""
import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from support.installed import (MARKERS, REGIONS, TOOLS, check_regions_example, compile_with_pkg_config,
                               needs_python_package, python_package_works, succeed)
from support.stat import stat
from support.tools import BUILD, ROOT, SANITIZED, run

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(SANITIZED, reason="the plain build is the one to package"),
              pytest.mark.skipif(not shutil.which("dpkg-shlibdeps") or not shutil.which("file"),
                                 reason="needs dpkg-dev and file")]


@pytest.fixture(scope="module")
def deb(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", cwd=folder, umask=0o077)
    (package,) = folder.glob("pm_*.deb")
    return package


@pytest.fixture(scope="module")
def usr(deb):
    succeed("dpkg-deb", "--extract", deb, deb.parent / "root")
    return deb.parent / "root/usr"


def field(deb, name):
    return succeed("dpkg-deb", "--field", deb, name).strip()


def names(relations):
    return {relation.split()[0] for relation in relations.split(",")}


@pytest.fixture(scope="module")
def present(deb):
    """The packages that Depends brings, directly or not."""
    tree = succeed("apt-cache", "depends", "--recurse", "--installed", "--important", *names(field(deb, "Depends")))
    return {line for line in tree.splitlines() if not line.startswith(" ")}


def owners(files):
    """dpkg knows a file of /usr/lib by that name or as one of /lib."""
    wanted = {str(Path(file).resolve()).removeprefix("/usr") for file in files}
    listing = run("dpkg-query", "--search", *wanted, *("/usr" + file for file in wanted)).stdout
    found = {file.removeprefix("/usr"): name for name, file in re.findall(r"^([^:\s]+)\S*: (/.*)", listing, re.M)}
    assert wanted == set(found)
    return set(found.values())


def test_apt_would_install_it(deb):
    assert re.search(r"^Inst pm\b", succeed("apt-get", "install", "--simulate", "--reinstall", deb), re.M)
    assert succeed(BUILD / "bin/pm-stat", "--version").split()[-1] == field(deb, "Version")


def test_files_are_roots_readable_stripped_and_where_debian_looks(deb, usr):
    listing = succeed("dpkg-deb", "--contents", deb).splitlines()
    usual = r"([-d]rwxr-xr-x|-rw-r--r--|l\S+) root/root .* \./usr/"
    assert [line for line in listing if not re.match(usual, line)] == []
    for name in TOOLS:
        assert ".symtab" not in succeed("readelf", "--sections", usr / "bin" / name)
        manual = gzip.decompress((usr / f"share/man/man1/{name}.1.gz").read_bytes())
        assert manual == (ROOT / f"man/{name}.1").read_bytes()
        assert (usr / f"share/zsh/vendor-completions/_{name}").exists()


def test_no_file_is_another_packages(usr):
    files = {f"/usr/{path.relative_to(usr)}" for path in usr.glob("**/*") if not path.is_dir()}
    assert not files & {"/usr/include/likwid-marker.h", "/usr/share/lua/likwid.lua"}
    assert re.findall(r"^(?!pm:).+", run("dpkg-query", "--search", *files).stdout, re.M) == []


def test_depends_has_all_that_the_tools_load(deb, usr, tmp_path):
    log = {"LD_DEBUG": "libs,files", "LD_DEBUG_OUTPUT": str(tmp_path / "loader")}
    assert json.loads(succeed(usr / "bin/pm-topology", "--json", env=log))["counts"]["threads"] > 0
    for name in TOOLS:
        succeed(usr / "bin" / name, "--version", env=log)
    succeed(usr / "bin/pm-stat", "--per", "core", "--pin", "S0", usr / "bin/pm-list", "groups", env=log)
    text = "".join(path.read_text() for path in tmp_path.glob("loader.*"))
    # What hwloc goes on to load is for its own package to name.
    asked = set(re.findall(rf"file=(\S+) .*(?:needed|loaded) by {re.escape(str(usr))}", text))
    files = [file for file in re.findall(r"calling init: (/\S+)", text) if Path(file).name in asked]
    assert {"libhwloc15", "libc6"} <= owners(files) <= names(field(deb, "Depends"))


def test_depends_has_all_that_linking_needs(usr, present, tmp_path):
    program = compile_with_pkg_config(usr, REGIONS, tmp_path / "regions", f"-Wl,--dependency-file={tmp_path}/inputs")
    check_regions_example(usr / "bin/pm-stat", program)
    inputs = [file for file in re.findall(r"^(/.*):$", (tmp_path / "inputs").read_text(), re.M)
              if file.startswith(("/usr/", "/lib"))]
    assert {"libpfm4", "libstdc++6"} <= owners(inputs) <= present
    # These two are links, which other packages hold.
    links = [succeed("cc", f"-print-file-name={name}").strip() for name in ("libpfm.so", "libstdc++.so")]
    for link in links:
        assert succeed("dpkg-query", "--search", Path(link).parent.resolve() / Path(link).name).split(":")[0] in present


def test_likwids_markers_are_pms(usr, tmp_path):
    (tmp_path / "marked.c").write_text(MARKERS)
    program = compile_with_pkg_config(usr, tmp_path / "marked.c", tmp_path / "marked")
    assert stat(program, before=(usr / "bin/pm-stat",)).split("calls", "region") == {"marked": 1}


@pytest.mark.skipif(not shutil.which("lua5.4") or not (BUILD / "lib/lua/5.4/pm_native.so").exists(),
                    reason="needs lua5.4 and liblua5.4-dev")
def test_lua_finds_the_modules_by_its_own_path(deb, usr):
    path = succeed("lua5.4", "-E", "-e", "io.write(package.path)").replace("/usr/", f"{usr}/")
    result = stat("lua5.4", "-llikwid", ROOT / "examples/primes.lua", before=(usr / "bin/pm-stat",),
                  env={"LUA_PATH_5_4": path}, cwd="/")
    assert result["app::primes.found"] == 9592 and "lua5.4" in names(field(deb, "Suggests"))


@pytest.mark.skipif(not (BUILD / "lib/octave/pm.mex").exists(), reason="needs octave-dev")
def test_the_mex_function_is_in_octaves_site_folder(deb, usr):
    folder = usr.parent / succeed("octave-config", "-p", "LOCALOCTFILEDIR").strip().lstrip("/")
    printed = succeed("octave-cli", "--norc", "--no-history", "--path", folder, ROOT / "examples/matrix_product.m")
    assert "s of CPU time" in printed and "octave" in names(field(deb, "Suggests"))


@needs_python_package
def test_the_python_package_is_where_debians_python_looks(deb, usr):
    assert python_package_works(usr / "lib/python3/dist-packages") and "python3" in names(field(deb, "Suggests"))
