def test_no_tab_is_cut_when_a_large_window_is_made_small(user, qtbot):
    window = user.window
    for size in ((1920, 1080), (1366, 768)):
        window.resize(*size)
        qtbot.wait(20)
    bar = window.tabs.tabBar()
    assert window.width() == 1366
    assert bar.tabRect(bar.count() - 1).right() <= bar.width()
