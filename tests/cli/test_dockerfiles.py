"""Dockerfiles and Compose files, read as BuildKit and Compose read them."""

import unittest

from projects import INDEX, NO_CODE, ProjectCase

UNKNOWN = "unknown not-checked"
PYTHON = "FROM python:3.11\nWORKDIR /app\n"
BUILDER = "FROM python:3.11 AS build\nWORKDIR /app\n"
CUDA = "FROM nvidia/cuda:12.8.1-base-ubuntu24.04\n"
OLD = "torch==2.5.1"  # fails on a 5090
NEW = "torch==2.8.0"


class DockerCase(ProjectCase):
    def builds(self, text, wanted, files=None):
        self.expect({"Dockerfile": text} | (files or {}), "5090", wanted)


class Syntax(DockerCase):
    def test_here_documents(self):
        for text in [
            f'RUN python -c "print(1 << n)" && pip install {OLD}',
            f"COPY <<a.txt <<b.txt /etc/\nb.txt\na.txt\nx\nb.txt\nRUN pip install {OLD}",
            f"RUN cat <<END-1\n  END-1\nhello\nEND-1\nRUN pip install {OLD}",
            f"RUN <<-'EOF'\n\tpip install {OLD}\n\tEOF",
            f"RUN pip install {NEW} && bash -e <<EOF\npip install {OLD}\nEOF",
            f"RUN <<EOF bash && pip install {OLD}\npip install {NEW}\nEOF",
            "ARG V=2.5.1\nCOPY <<EOF r.txt\n# pins\ntorch == $V\nEOF\nRUN pip install -r r.txt",
            f"RUN cat > /r.txt <<EOF\n{OLD}\nEOF\nRUN pip install -r /r.txt",
            f"RUN pip install -r /dev/stdin <<EOF\n{OLD}\nEOF",
        ]:
            self.builds(PYTHON + text, NO_CODE)
        self.builds(CUDA + "RUN python3 <<EOF\nos.system('pip install torch')\nEOF", UNKNOWN)

    def test_the_later_of_a_written_and_a_copied_file_counts(self):
        written, run = f"COPY <<EOF pins\n{OLD}\nEOF\n", "RUN pip install -r pins"
        self.builds(PYTHON + "COPY . .\n" + written + run, NO_CODE, {"pins": NEW})
        self.builds(PYTHON + written + "COPY . .\n" + run, "runs", {"pins": NEW})

    def test_ways_for_a_file_into_the_image(self):
        builder = BUILDER + "COPY . .\n" + PYTHON
        for text in [
            PYTHON + "RUN --mount=target=/s pip install -r /s/a/pins",
            PYTHON + "ARG D=a\nRUN --mount=type=bind,src=$D/pins,dst=r pip install -r r",
            PYTHON + "COPY --parents a/pins /s/\nRUN pip install -r /s/a/pins",
            PYTHON + "COPY --parents a/./pins /s/\nRUN pip install -r /s/pins",
            builder + "COPY --from=build /app/a/pins .\nRUN pip install -r pins",
            builder + "RUN --mount=from=build,source=/app,target=/s pip install -r /s/a/pins",
        ]:
            self.builds(text, NO_CODE, {"a/pins": OLD})

    def test_uv_syncs_when_the_container_starts(self):
        files = {"pyproject.toml": f'[project]\nname = "p"\ndependencies = ["{OLD}"]'}
        self.builds(CUDA + 'COPY . .\nCMD ["uv", "run", "a.py"]', NO_CODE, files)


class Stages(DockerCase):
    def test_packages_come_with_their_folder(self):
        for install, folder in [
            (f"python -m venv /srv/py && /srv/py/bin/pip install {OLD}", "/srv/py"),
            (f"python -m venv py && py/bin/pip install {OLD}", "/app"),
            (f"pip install --prefix=/deps {OLD}", "/deps"),
            (f"pip install {OLD}", "/usr/local/lib/python3.11/site-packages/"),
        ]:
            for own in ["", "RUN pip install cupy-cuda12x\n", f"RUN pip install {NEW}\n"]:
                copy = f"COPY --from=build {folder} {folder}"
                self.builds(f"{BUILDER}RUN {install}\n{CUDA}{own}{copy}", NO_CODE)

    def test_a_later_install_replaces_what_was_copied(self):
        copy = f"COPY --from=0 /usr/local /usr/local\nRUN pip install {NEW}"
        self.builds(f"{BUILDER}RUN pip install {OLD}\n{PYTHON}{copy}", "runs")

    def test_what_may_come_along_is_unknown(self):
        for package in (OLD, "ultralytics"):
            self.builds(f"{BUILDER}RUN pip install {package}\n{CUDA}COPY --from=0 /x /x", UNKNOWN)
        image = "pytorch/pytorch:2.5.1-cuda12.4-cudnn9-runtime"
        self.builds(f"FROM {image}\n{CUDA}COPY --from=0 /opt/conda /opt/conda", UNKNOWN)
        self.builds(f"{CUDA}COPY --from={image} /opt/conda /opt/conda", UNKNOWN)

    def test_wheels_keep_the_index_that_they_came_from(self):
        for index, wanted in (("cu128", "runs"), ("cu126", NO_CODE)):
            first = f"{BUILDER}RUN pip wheel -w /w torch==2.7.1 -i {INDEX}/{index}\n{PYTHON}"
            for rest in [
                "COPY --from=build /w /wheels\nRUN pip install /wheels/*",
                "RUN --mount=from=build,src=/w,dst=/w pip install --no-index -f /w torch",
            ]:
                self.builds(first + rest, wanted)


class Clones(DockerCase):
    def test_only_a_clone_of_the_project_stands_for_it(self):
        remote = '[remote "origin"]\n\turl = git@code.example:fork/{}.git\n'
        unread = "partial no-code-for-gpu"
        for options, evidence, wanted in [
            ("--depth 1", {".git/config": remote.format("demo")}, NO_CODE),
            ("", {"README.md": "# Demo: a model"}, NO_CODE),
            ("", {".git/config": remote.format("other"), "README.md": "# Demo"}, unread),
            ("", {"README.md": "# Other"}, unread),
            ("-b v1", {"README.md": "# Demo"}, unread),
        ]:
            clone = f"RUN git clone {options} https://code.example/me/demo.git /src\n"
            text = CUDA + clone + "RUN pip install -r /src/requirements.txt"
            self.builds(text, wanted, {"requirements.txt": OLD} | evidence)


class UnlistedImages(ProjectCase):
    def test_the_tag_tells_the_cuda_of_its_framework(self):
        image = "FROM someone/pytorch:py3.8-cuda10.0-cudnn7\n"
        self.expect({"Dockerfile": image}, "3090", NO_CODE)
        self.expect({"Dockerfile": image}, "v100", UNKNOWN)
        self.expect({"Dockerfile": image + "RUN pip install torch==2.4.1"}, "3090", UNKNOWN)
        self.expect({"Dockerfile": "FROM someone/app:cuda12.8"}, "5090", UNKNOWN)


class Settings(DockerCase):
    def test_a_file_of_settings_that_is_not_read(self):
        line = f'index-url = "{INDEX}/cu121"'
        files = {"conf/own": line, "pyproject.toml": '[project]\ndependencies = ["torch"]'}
        pip, uv = "\nRUN pip install torch", "\nRUN uv pip install torch"
        for text, wanted in [
            (f"RUN echo '{line}' >> ~/.pip/pip.conf" + pip, UNKNOWN),
            (f"RUN echo '{line}' | tee /etc/pip.conf" + pip, UNKNOWN),
            (f"COPY <<EOF /etc/pip.conf\n[global]\n{line}\nEOF" + pip, UNKNOWN),
            ("COPY conf/own /home/app/.config/pip/pip.conf" + pip, UNKNOWN),
            ("COPY conf/own /etc/uv/uv.toml" + uv, UNKNOWN),
            ("RUN uv pip install --config-file conf/own torch", UNKNOWN),
            ("RUN UV_CONFIG_FILE=conf/own uv sync", UNKNOWN),
            ("RUN echo 'timeout = 60' > /etc/pip.conf" + pip, "runs"),
            (f"RUN echo '{line}' > /etc/pip.conf" + uv, "runs"),
        ]:
            self.builds(PYTHON + "COPY . .\n" + text, wanted, files)


class Compose(DockerCase):
    def test_what_is_not_followed(self):
        for text in [
            "include: [base.yml]",
            "services: {a: {extends: {file: base.yml, service: b}}}",
            "services: {a: {build: {dockerfile_inline: FROM scratch}}}",
        ]:
            self.builds(PYTHON + f"RUN pip install {NEW}", UNKNOWN, {"compose.yaml": text})

    def test_files_and_services_are_merged(self):
        text = "FROM python:3.11\nARG V=2.8.0\nRUN pip install torch==$V"
        build = "services:\n  a:\n    build: "
        old = build + "{args: [V=2.5.1]}"
        for files, wanted in [
            ({"compose.yaml": build + ".", "compose.override.yaml": old}, NO_CODE),
            ({"compose.yaml": old, "compose.override.yaml": build + "{args: {W: 1}}"}, NO_CODE),
            ({"compose.yaml": old, "compose.override.yaml": build + "{args: !reset {}}"}, "runs"),
            ({"compose.yaml": old + "\n  b: {extends: a, build: .}"}, NO_CODE),
            ({"compose.yaml": build + "{args: [V]}", ".env": 'A=2.5\nV="${A}.1"'}, NO_CODE),
        ]:
            self.builds(text, wanted, files)


if __name__ == "__main__":
    unittest.main()
