"""The app's language, also for Qt's own dialogs, menus and dates, and for the fonts."""

from PySide6.QtCore import QLibraryInfo, QLocale, QTranslator
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication

from yoda_desk.domain import language
from yoda_desk.gui.kit import theme

#: Of Linux, macOS and Windows. Qt would go by the system's language, and may then draw Japanese shapes.
_FONTS = {
    "zh_CN": ["Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei UI"],
    "zh_TW": ["Noto Sans CJK TC", "PingFang TC", "Microsoft JhengHei UI"],
}
#: Qt's own texts, once a language other than English has been spoken.
_translator: QTranslator | None = None


def speak(name: language.Language) -> None:
    """For the widgets that are made from now on. A theme must have been applied."""
    global _translator
    app = QApplication.instance()
    assert app
    language.use(name)
    QLocale.setDefault(QLocale(name))
    if name == "en" and not _translator:
        return  # as Qt starts
    _translator = _translator or QTranslator(app)
    app.removeTranslator(_translator)
    if _translator.load(f"qtbase_{name}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)):
        app.installTranslator(_translator)
    _fall_back_on(_FONTS.get(name, []))


def _fall_back_on(families: list[str]) -> None:
    font, chinese = QApplication.font(), {family for named in _FONTS.values() for family in named}
    first, *others = font.families() or [font.family()]
    font.setFamilies([first, *(family for family in others if family not in chinese), *families])
    QApplication.setFont(font)
    fixed = theme.font(mono=True).family()
    QFont.removeSubstitutions(fixed)
    # On Linux that family is only an alias, so these take its place for Latin letters too.
    QFont.insertSubstitutions(fixed, [family.replace("Sans CJK", "Sans Mono CJK") for family in families])
