"""Packs whywait.exe with the DLLs that it loads, their licences and the manual.

Usage: make_windows_zip.py BUILD_FOLDER CONDA_PREFIX. Prints the zip's path.
"""

import json
import pathlib
import re
import subprocess
import sys
import zipfile

ROOT = pathlib.Path(__file__).resolve().parents[1]
# Windows 10 has the Universal C Runtime.
PART_OF_WINDOWS = re.compile(r"api-ms-|ucrtbase")
# These are linked into the program itself.
TOOLCHAIN_LICENCES = {
    "mingw-w64": "/usr/share/doc/mingw-w64-common/copyright",
    "libgcc": "/usr/share/doc/gcc-mingw-w64-base/copyright",
    "wasi-libc": "/usr/share/doc/wasi-libc/copyright",
}


def imports_of(binary: pathlib.Path) -> list[str]:
    headers = subprocess.check_output(["x86_64-w64-mingw32-objdump", "-p", binary], text=True)
    return [name.lower() for name in re.findall(r"DLL Name: (\S+)", headers)]


def dlls_loaded_by(program: pathlib.Path, folder: pathlib.Path) -> list[pathlib.Path]:
    """Those in `folder`, also if only another of them loads it."""
    unused = {path.name.lower(): path for path in folder.glob("*.dll")}
    binaries = [program]
    for binary in binaries:
        for name in imports_of(binary):
            if name in unused and not PART_OF_WINDOWS.match(name):
                binaries.append(unused.pop(name))
    return binaries[1:]


def licences_of(dlls: list[pathlib.Path], prefix: pathlib.Path) -> dict[str, bytes]:
    """The files for the folder `licences`, by their names in it."""
    files = {
        f"{name}/copyright": pathlib.Path(path).read_bytes()
        for name, path in TOOLCHAIN_LICENCES.items()
    }
    index = "The DLLs are conda-forge's builds, unchanged. Its recipe for each package,\n"
    index += "at https://github.com/conda-forge, names the source.\n\n"
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_text())
        own = [dll.name for dll in dlls if dll.relative_to(prefix).as_posix() in package["files"]]
        if not own:
            continue
        index += f"{', '.join(own)}: {package['name']} {package['version']}, {package['license']}\n"
        folder = pathlib.Path(package["extracted_package_dir"], "info", "licenses")
        texts = [path for path in sorted(folder.rglob("*")) if path.is_file()]
        # SQLite is in the public domain, which SPDX calls "blessing".
        if not texts and package["license"] != "blessing":
            sys.exit(f"no licence in {folder}; remove {prefix} to fetch the packages again")
        for path in texts:
            files[f"{package['name']}/{path.relative_to(folder)}"] = path.read_bytes()
    return {**files, "README.txt": index.encode()}


def main(build: pathlib.Path, prefix: pathlib.Path) -> None:
    name = f"whywait-{(build / 'version.txt').read_text().strip()}-windows-x64"
    program = build / "whywait.exe"
    dlls = dlls_loaded_by(program, prefix / "Library" / "bin")
    draft = build / f"{name}.part"
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in (program, *dlls):
            archive.write(path, f"{name}/{path.name}")
        for path in (ROOT / "README.md", ROOT / "LICENSE", *sorted((ROOT / "docs").rglob("*.*"))):
            archive.write(path, f"{name}/{path.relative_to(ROOT)}")
        for member, text in licences_of(dlls, prefix).items():
            archive.writestr(f"{name}/licences/{member}", text)
    print(draft.replace(build / f"{name}.zip"))


if __name__ == "__main__":
    main(*map(pathlib.Path, sys.argv[1:]))
