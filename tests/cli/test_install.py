"""What `cmake --install` and the .deb give, used outside the checkout."""

import os
import re
import subprocess
import unittest

from harness import BUILD, DATA, ROOT, Case

TRACE = DATA / "c-invert.data.xz"
CAUSE = "priority inversion: logger could not run behind planner"


@unittest.skipUnless((BUILD / "libwhywait.so").exists(), "a sanitized build installs nothing")
class Installed(Case):
    def setUp(self):
        super().setUp()
        self.prefix = self.folder / "prefix"
        self.output("cmake", "--install", BUILD, "--prefix", self.prefix)
        self.library = next(self.prefix.rglob("libwhywait.so"))

    def output(self, *command, **variables):
        environment = {**os.environ, **{key: str(value) for key, value in variables.items()}}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout + done.stderr

    def test_the_example_builds_with_pkg_config(self):
        search = self.library.parent / "pkgconfig"
        flags = self.output("pkg-config", "--cflags", "--libs", "whywait", PKG_CONFIG_PATH=search)
        strict = "-std=c11 -Wall -Wextra -Wpedantic -Werror".split()
        self.output("cc", *strict, ROOT / "examples" / "worst_stall.c", *flags.split())
        printed = self.output("./a.out", TRACE, LD_LIBRARY_PATH=self.library.parent)
        self.assertIn(f"thread 154 waited 154.9 ms: {CAUSE}", printed)

    def test_the_example_builds_with_cmake(self):
        source = self.prefix / "share" / "doc" / "whywait" / "examples"
        self.output("cmake", "-G", "Ninja", source, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        self.output("ninja")
        self.assertIn(CAUSE, self.output("./worst_stall", TRACE))

    def test_the_library_exports_the_header_and_nothing_else(self):
        header = (self.prefix / "include" / "whywait.h").read_text()
        declared = set(re.findall(r"\nWW_API [^;(]*\b(ww_\w+)\(", header))
        symbols = self.output("nm", "-D", "--defined-only", self.library)
        self.assertEqual(set(re.findall(r" [^A] (\w+)", symbols)), declared)
        self.assertIn("ww_version@@WHYWAIT_1.0", symbols)
        self.assertIn("[libwhywait.so.1]", self.output("readelf", "-d", self.library))

    def test_man_pages(self):
        commands = re.findall(r"^  (\w+) ", self.text("--help"), re.M)
        for name in ["whywait", *(f"whywait-{command}" for command in commands)]:
            page = self.prefix / "share" / "man" / "man1" / f"{name}.1"
            text = self.output("man", "--warnings", "-l", page)
            self.assertIn("SEE ALSO", text)
            self.assertNotIn("warning:", text)

    def test_completion(self):
        script = self.prefix / "share" / "bash-completion" / "completions" / "whywait"
        for words, completed in (("lat", "latency"), ("check --ju", "--junit")):
            typed = f"COMP_WORDS=(whywait {words}) COMP_CWORD={len(words.split())}"
            command = f'. {script}; {typed}; _whywait; echo "${{COMPREPLY[@]}}"'
            self.assertEqual(self.output("bash", "-c", command), f"{completed}\n")
        script = next(self.prefix.rglob("_whywait"))
        zsh = f"_arguments() {{ print -l -- $@ }}; words=(whywait why -); CURRENT=3; . {script}"
        self.assertIn("*--name[only threads or processes", self.output("zsh", "-c", zsh))

    def test_the_deb(self):
        self.output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder)
        package = next(self.folder.glob("whywait_*.deb"))
        self.assertIn("libarchive", self.output("dpkg-deb", "-f", package, "Depends"))
        self.output("dpkg-deb", "-x", package, "root")
        self.assertIn(CAUSE, self.output("root/usr/bin/whywait", TRACE))
        if "watch" in self.text("--help").split():
            unit = next((self.folder / "root").rglob("*.service"))
            self.assertEqual(unit.parent, self.folder / "root/usr/lib/systemd/system")
            self.assertIn("ProtectSystem=strict", unit.read_text())
            self.assertEqual(
                " ".join(re.findall(r"CAP_(\w+)", re.sub(r"#.*", "", unit.read_text()))),
                "BPF PERFMON SYS_ADMIN SYS_PTRACE DAC_OVERRIDE CHOWN FOWNER SYSLOG SYS_NICE",
            )
            self.output("dpkg-deb", "-e", package, "control")
            for script in (self.folder / "control").iterdir():
                self.assertNotIn("systemctl", script.read_text())
