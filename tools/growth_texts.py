"""Writes a project and a log of any size, to see how time and memory grow with the input."""

from pathlib import Path

MEGABYTE = 1_000_000
INDEX = "https://wheels.example/simple"


def repeat(template: str, count: int) -> str:
    return "".join(template.replace("@", str(number)) for number in range(count))


def top_files(scale: int) -> dict[str, str]:
    """They grow in their lines."""
    package = (
        '[[package]]\nname = "library-@"\nversion = "1.@"\n'
        f'source = {{ registry = "{INDEX}" }}\n'
        'dependencies = [\n    { name = "numpy" },\n]\nwheels = [\n'
        + f'    {{ url = "{INDEX}/library-@.whl", hash = "sha256:{"0" * 64}" }},\n' * 8
        + "]\n\n"
    )
    return {
        "README.md": "# A project\n",
        "Dockerfile": "FROM nvidia/cuda:10.2-devel-ubuntu18.04\nWORKDIR /app\nCOPY . .\n"
        + repeat(
            "ENV SETTING_@=@\nRUN mkdir /data/@ && echo ${SETTING_@} > /data/@/id\n", 10 * scale
        )
        + "RUN pip install -r requirements.txt && bash setup.sh\n",
        "requirements.txt": "torch==1.8.1\ntorchvision==0.9.1\n"
        + repeat("library-@==1.@  # needed by part @\n", 50 * scale),
        "setup.sh": repeat(
            'if [ -n "$PART_@" ]; then\n  pip install "tool-@>=2"\nfi\n', 20 * scale
        ),
        "pyproject.toml": '[project]\nname = "app"\ndependencies = [\n  "torch==2.4.1",\n'
        + repeat('  "library-@>=1",\n', 20 * scale)
        + "]\n",
        "uv.lock": 'version = 1\n\n[[package]]\nname = "app"\nsource = { editable = "." }\n'
        + "dependencies = [\n"
        + repeat('    { name = "library-@" },\n', 50 * scale)
        + "]\n\n"
        + repeat(package, 50 * scale),
        "environment.yml": "channels:\n  - conda-forge\ndependencies:\n"
        + repeat("  - library-@=1.@\n", 30 * scale),
        "CMakeLists.txt": "project(app CUDA)\nset(CMAKE_CUDA_ARCHITECTURES 70 75)\n"
        + repeat("if(WITH_@)\n  list(APPEND SOURCES src/part_@.cu)\nendif()\n", 30 * scale),
        "Makefile": "NVCCFLAGS = -gencode arch=compute_75,code=compute_75\n"
        + "all:\n\tnvcc $(NVCCFLAGS) main.cu\n"
        + repeat("OBJECTS += part_@.o\npart_@.o: part_@.c\n\t$(CC) $(CFLAGS) -c $<\n", 20 * scale),
    }


def sub_project(number: int) -> dict[str, str]:
    folder = f"services/service_{number}"
    return {
        f"{folder}/Dockerfile": "FROM pytorch/pytorch:2.4.1-cuda12.1-cudnn9-runtime\n"
        "COPY requirements.txt .\nRUN pip install -r requirements.txt\n",
        f"{folder}/requirements.txt": "torch==2.4.1\n" + repeat("library-@==1.@\n", 20),
        f"{folder}/compose.yml": "services:\n  app:\n    build: .\n",
        f"{folder}/install.sh": "pip install -r requirements.txt\n",
    } | {f"{folder}/module_{each}.py": "print(1)\n" for each in range(10)}


def write_project(folder: Path, scale: int) -> list[str]:
    """A project that fails, so that the search for a fix is measured too."""
    files = top_files(scale)
    for number in range(3 * scale):
        files |= sub_project(number)
    root = folder / "project"
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return ["check", str(root), "--gpu", "3090"]


def write_log(folder: Path, scale: int) -> list[str]:
    """10 MB for each step of the scale, with a failure at its end."""
    line = "2025-03-01 12:00:00 INFO step @ loss 0.@ lr 0.0003 on cuda:0, 412 samples/s\n"
    megabyte = repeat(line, MEGABYTE // len(line)).encode()[: MEGABYTE - 1] + b"\n"
    path = folder / "train.log"
    with path.open("wb") as log:
        log.write(b"GPU 0: NVIDIA GeForce RTX 3090\ntorch 1.8.1+cu102\n")
        for _ in range(10 * scale):
            log.write(megabyte)
        log.write(
            b"RuntimeError: CUDA error: no kernel image is available for execution on the device\n"
        )
    return ["explain", str(path)]
