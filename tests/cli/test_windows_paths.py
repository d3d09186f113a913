"""Windows' rules for paths, by the standard library's module for them."""

import ntpath
from types import SimpleNamespace

from regcheck.config import project


def test_no_relative_path_leads_to_another_drive(monkeypatch):
    monkeypatch.setattr(project, "os", SimpleNamespace(path=ntpath))
    assert project.relative(r"C:\work\data\a.csv", r"C:\work") == r"data\a.csv"
    assert project.relative(r"D:\data\a.csv", r"C:\work") == r"D:\data\a.csv"
    assert project.relative(r"\\server\share\a.csv", r"C:\work") == r"\\server\share\a.csv"
