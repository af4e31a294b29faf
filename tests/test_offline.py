"""Neither microcalc nor a library under it uses the network, or leaves a trace in a user's home.

A session runs where loopback is the only network, and strace notes every address that it names.
"""

import os
import re
import subprocess
import sys
from ipaddress import ip_address

import pytest

SESSION = """
import subprocess, sys, time, urllib.request
from pathlib import Path

import microcalc, tifffile
from distributed import LocalCluster
from microcalc.evaluation import Protocol, evaluate
from microcalc.simulation import phantom
from microcalc.training import Config, train

image, (circle, _) = phantom(0, 0.2)
microcalc.detect(image)
loaded = time.monotonic()

for seed in range(3):
    tifffile.imwrite(f"{seed}.tif", phantom(seed, 0.2, clusters=0 if seed else 2)[0].pixels)
Path("truth.csv").write_text(
    "image,patient,spacing_mm,kind,x_px,y_px,radius_px\\n"
    f"0.tif,a,0.2,cluster,{circle.x_px},{circle.y_px},{circle.radius_px}\\n"
    "1.tif,b,0.2,normal,,,\\n2.tif,c,0.2,normal,,,\\n"
)
exports = dict(overlays=True, masks=True, crops=True, dicom=True)
assert microcalc.detect_all("truth.csv", "results", workers=1, **exports).complete
with LocalCluster(n_workers=1, processes=False, protocol="tcp", host="127.0.0.1",
                  dashboard_address=None) as cluster:
    assert microcalc.detect_all("truth.csv", "dask", scheduler=cluster.scheduler_address).complete
evaluate("truth.csv", "results", protocol=Protocol(resamples=0))

Path("small.toml").write_text(
    "classifier.scenes = 0\\ndetail.scenes = 0\\ncontext.scenes = 2\\npicture.epochs = 1"
)
train("truth.csv", "model", Config.read(Path("small.toml")), start="default")

review = [Path(sys.executable).with_name("microcalc"), "review", "results"]
with subprocess.Popen(review, stdout=subprocess.PIPE, text=True) as server:
    urllib.request.urlopen(server.stdout.readline().strip() + "api/run").read()
    server.kill()

# ONNX Runtime's telemetry waits for ten seconds before it connects.
time.sleep(max(0, loaded + 15 - time.monotonic()))
"""


@pytest.mark.usefixtures("train_extra")
def test_a_whole_session_stays_on_this_machine_and_out_of_the_home_folder(program, tmp_path):
    home, calls = tmp_path / "home", tmp_path / "calls"
    home.mkdir()
    # With nothing inherited: `CI`, for one, would turn off the telemetry that is looked for.
    environment = {"HOME": str(home), "MICROCALC_DECISIONS": str(tmp_path / "decisions.sqlite")}
    environment |= {name: os.environ.get(name, "") for name in ("PATH", "PYTHONPATH")}
    isolated = program("unshare"), "--map-root-user", "--net"
    loopback = "sh", "-c", f'{program("ip")} link set lo up && exec "$@"', "sh"
    watched = program("strace"), "-f", "--seccomp-bpf", "-o", calls
    watched += "-e", "trace=connect,sendto,sendmsg,sendmmsg", "-s", "0"
    done = subprocess.run(
        [*isolated, *loopback, *watched, sys.executable, "-c", SESSION],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr

    named = re.findall(r'_port=htons\((\d+)\).*?inet_\w+\([^"]*"([^"]+)"', calls.read_text())
    assert named, "the connections to Dask and the review page must have been seen"
    # Port 53 is a look-up of a name, which a local resolver would pass on.
    assert not {(to, port) for port, to in named if port == "53" or not ip_address(to).is_loopback}
    assert not [path for path in home.rglob("*") if path.is_file()]
