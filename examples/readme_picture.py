"""Takes the README's picture of a report: python examples/readme_picture.py docs/replay.png

It needs Chromium with its chromedriver, and selenium, which desim's test extra installs.
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from selenium import webdriver

import desim

# The window is about as wide as a README, so that the text keeps its size there. Chromium's
# sandbox doesn't start as root, and the only page that it opens is our own.
FLAGS = "--headless --no-sandbox --hide-scrollbars --window-size=1000,1100"
SCALE = 1.5
SLIDE_TO = "time.value = arguments[0]; time.oninput(); document.activeElement.blur()"

run = desim.simulate(desim.Scenario.load("hotspot", {"time.slots": 100}), "greedy")
outage = desim.views.outages(run).nlargest(1, "late").iloc[0]

options = webdriver.ChromeOptions()
for flag in [*FLAGS.split(), f"--force-device-scale-factor={SCALE}"]:
    options.add_argument(flag)
service = webdriver.ChromeService(shutil.which("chromedriver"))
with tempfile.TemporaryDirectory() as folder, webdriver.Chrome(options, service) as browser:
    browser.get(desim.report(run, Path(folder, "report.html")).as_uri())
    browser.find_element("css selector", "#find input").send_keys(f"{outage.trigger}\n")
    browser.execute_script(SLIDE_TO, outage.start_s + 0.02)
    opening, replay = (e.rect for e in browser.find_elements("css selector", ".opening, #replay"))
    picture = Image.open(io.BytesIO(browser.get_screenshot_as_png())).convert("RGB")

top, bottom = SCALE * (opening["y"] - 8), SCALE * (replay["y"] + replay["height"] + 6)
picture = picture.crop((0, top, picture.width, bottom))
picture = picture.quantize(128, Image.Quantize.FASTOCTREE)  # for a smaller file
picture.save(sys.argv[1] if len(sys.argv) > 1 else "replay.png", optimize=True)
