"""What lowering must know about the command lines of gfortran's compiler proper and of flang."""

import os
import re
from abc import ABC, abstractmethod

from source import Form

FIXED_SUFFIXES = (".f", ".for", ".ftn", ".fpp", ".f77")
FREE_SUFFIXES = (".f90", ".f95", ".f03", ".f08", ".f18")


class Compilation(ABC):
    takes_markers_within_statements = True

    def __init__(self, command: list[str]) -> None:
        self.command = command

    def last(self, pattern: str) -> str | None:
        """Of several options that contradict each other, the last one counts."""
        return next((word for word in self.command[:0:-1] if re.fullmatch(pattern, word)), None)

    def values(self, option: str) -> list[str]:
        pairs = zip(self.command, [*self.command[1:], ""], strict=True)
        return [word[len(option) :] or after for word, after in pairs if word.startswith(option)]

    def without(self, flags: str, options: str) -> list[str]:
        """The command less the words that match `flags`, and `options` with their values."""
        kept, words = [], iter(self.command)
        for word in words:
            if re.fullmatch(options, word):
                next(words, None)
            elif not re.fullmatch(flags, word):
                kept.append(word)
        return kept

    @property
    def compiles_directives(self) -> bool:
        return self.last("-f(no-)?openmp") == "-fopenmp" and "-E" not in self.command

    def form(self, source: str) -> Form:
        chosen = self.last("-f(free|fixed)-form")
        fixed = chosen == "-ffixed-form" if chosen else source.lower().endswith(FIXED_SUFFIXES)
        length = self.last(r"-ffixed-line-length[-=](\d+|none)") or "72"
        return Form(fixed, int(re.sub(r"\D", "", length) or 0) or None)

    @abstractmethod
    def sources(self) -> list[str]: ...

    @abstractmethod
    def preprocessing(self, source: str, output: str) -> list[str] | None:
        """The command that preprocesses the source, if it is to be preprocessed."""

    @abstractmethod
    def compiling(self, lowered: dict[str, str], rules: str) -> list[str]:
        """The command for the lowered copies of sources. Rules for make go to the file `rules`."""

    def rules_file(self) -> str | None:
        """Where the user wants the rules for make, if at all."""
        return None


class Gfortran(Compilation):
    """f951, which gfortran runs for one source at a time. That comes first, and may come again."""

    def sources(self) -> list[str]:
        return self.command[1:2]

    def preprocessing(self, source: str, output: str) -> list[str] | None:
        if (self.last("-(no)?cpp(=.*)?") or "-nocpp") == "-nocpp":
            return None
        return [*self.without("-M[MPG]?", "-o|-M(M?D|[FTQ])"), "-E", "-o", output]

    def rules_file(self) -> str | None:
        named = self.values("-MD") + self.values("-MMD") + self.values("-MF")
        return named[-1] if named else "/dev/stdout" if self.last("-MM?") else None

    def compiling(self, lowered: dict[str, str], rules: str) -> list[str]:
        # Only a run with the preprocessor writes rules.
        words = self.without("" if self.rules_file() else "-cpp(=.*)?", "-[DU]|-M[FTQ]")
        # The lowered code needs BLOCK.
        newer = {"-std=f95": "-std=f2008", "-std=f2003": "-std=f2008"}
        words = [(lowered | newer).get(word, word) for word in words]
        ((source, copy),) = lowered.items()
        if self.rules_file():
            words += ["-MF", rules]
        elif not self.last("-nocpp"):
            words.append("-nocpp")
        # With -fpreprocessed, the first line marker names the source in debug information.
        return [*words, "-fpreprocessed", f"-ffile-prefix-map={copy}={source}"]


class Flang(Compilation):
    takes_markers_within_statements = False

    def sources(self) -> list[str]:
        suffixes = FIXED_SUFFIXES + FREE_SUFFIXES
        return [word for word in self.without("-.*", "-o")[1:] if word.lower().endswith(suffixes)]

    def preprocessing(self, source: str, output: str) -> list[str] | None:
        # flang preprocesses every source. Its output fits both forms.
        others = set(self.sources()) - {source}
        later_steps = r"-[cS]|-fsyntax-only|-([lL]|Wl,).*|-pie|-shared|[^-].*\.(o|a|so)"
        words = [w for w in self.without(later_steps, "-[olL]|-Xlinker") if w not in others]
        return [*words, "-E", "-o", output]

    def compiling(self, lowered: dict[str, str], rules: str) -> list[str]:
        homes = [f"-I{os.path.dirname(source) or '.'}" for source in lowered]
        return [*(lowered.get(word, word) for word in self.command), *homes]
