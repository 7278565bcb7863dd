"""The window.

``model/`` is the workspace. ``panels/`` and ``plots/`` are views, each of which subscribes to it
and reads no other view. Dialogs answer through callbacks. Slow work goes through `Tasks.start`,
where a newer task of the same name cancels the older one. Playback records whole episodes in a
child process, and draws any step by replaying actions from the seed.
"""

import os

# pyqtgraph would otherwise take whichever Qt binding it finds first.
os.environ["PYQTGRAPH_QT_LIB"] = "PySide6"
