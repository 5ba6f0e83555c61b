"""A project's files. One that is named is refused; within a folder it is listed as unreadable."""

from over_limit import case

WORK = "more work than the limit for one declaration"
NESTING = "more than 100 levels of includes, subshells and substitutions"
GPU_IMAGE = "FROM nvidia/cuda:11.8.0-devel-ubuntu22.04"


def check(folder, files, subject=None):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return ["check", subject or next(iter(files)), "--gpu=t4"]


def lines(template, count):
    """With each line's number for {0}, and the next for {1}."""
    return "".join(template.format(each, each + 1) + "\n" for each in range(count))


def doubling_script():
    return "arch=12345678\n" + "arch=$arch$arch\n" * 64


@case("requirements.txt.* larger than 32 MiB")
def file_size(folder):
    with (folder / "requirements.txt").open("wb") as file:
        file.truncate((32 << 20) + 1)
    return ["check", "requirements.txt", "--gpu=t4"]


@case("more than 20000 files that declare something; name a folder", is_large=True)
def declarations(folder):
    check(folder, {"README.md": ""})
    for number in range(20_001):
        (folder / f"{number}.sh").hardlink_to(folder / "README.md")
    return ["check", ".", "--gpu=t4"]


@case("more than 5000 GPU packages, images and lists; name a folder", is_large=True)
def things_to_judge(folder):
    scripts = {f"{number}.sh": lines("nvcc -arch=sm_75", 900) for number in range(6)}
    return check(folder, scripts | {"README.md": ""}, ".")


@case("more than 20000 lines that cannot be read; name a folder", is_large=True)
def bad_lines_of_all_files(folder):
    files = {f"requirements/{number}.txt": "a b c\n" * 100 for number in range(201)}
    return check(folder, files, ".")


@case("more work than the limit for one project", is_large=True)
def work_of_all_files(folder):
    scripts = {f"{number}.sh": doubling_script() for number in range(100)}
    return check(folder, scripts | {"README.md": ""}, ".")


@case(f"Dockerfile could not be read.*{WORK}", exit_code=3, is_large=True)
def one_file_of_a_folder(folder):
    return check(folder, {"Dockerfile": f"{GPU_IMAGE}\nENV A=12\n" + "ENV A=$A$A\n" * 64}, ".")


@case(f"build.sh.*{WORK}", is_large=True)
def shell_doubling(folder):
    return check(folder, {"build.sh": doubling_script()})


@case(f"build.sh.*{WORK}", is_large=True)
def shell_words(folder):
    return check(folder, {"build.sh": 'a="arch b"\n' + 'a="$a $a"\n' * 18 + "echo" + " $a" * 999})


@case(f"build.sh.*{WORK}", is_large=True)
def shell_fan_out(folder):
    calls = lines("""f{1}='sh -c "$f{0}"; sh -c "$f{0}"'""", 40)
    return check(folder, {"build.sh": f'f0=arch\n{calls}sh -c "$f40"\n'})


@case(f"build.sh.*{NESTING}")
def shell_recursion(folder):
    return check(folder, {"build.sh": """arch='sh -c "$arch"'\nsh -c "$arch"\n"""})


@case(f"build.sh.*{NESTING}")
def nested_substitutions(folder):
    return check(folder, {"build.sh": "arch=" + "${a:-" * 102 + "}" * 102})


@case(f"requirements.txt.*{NESTING}")
def chain_of_includes(folder):
    chain = {f"{each}.txt": f"-r {each + 1}.txt" for each in range(100)}
    return check(folder, {"requirements.txt": "-r 0.txt"} | chain)


@case("more than 1000 includes")
def fan_out_of_includes(folder):
    tree = {f"{each}.txt": f"-r {each + 1}.txt\n" * 2 for each in range(40)}
    return check(folder, {"requirements.txt": "-r 0.txt", "40.txt": ""} | tree)


@case("requirements.txt.*more than 1000 pins")
def pins(folder):
    return check(folder, {"requirements.txt": "torch>=1\n" * 1001})


@case(f"requirements.txt.*{WORK}", is_large=True)
def clauses_of_a_pin(folder):
    return check(folder, {"requirements.txt": "torch" + ">=1," * 200_000 + ">=1"})


@case(f"requirements.txt.*{WORK}", is_large=True)
def indexes_of_each_pin(folder):
    indexes = lines("-f https://wheels.example/{0}", 50_000)
    return check(folder, {"requirements.txt": indexes + "torch\n" * 999})


@case(f"requirements.txt.*{WORK}")
def short_lines(folder):
    return check(folder, {"requirements.txt": "a\n" * 2_000_000})


@case(f"build.sh.*{WORK}", is_large=True)
def ever_deeper_folders(folder):
    return check(folder, {"build.sh": "arch=1\n" + "cd abcdefghijklmnopqrstuvwxyz\n" * 100_000})


@case(f"build.sh.*{WORK}")
def open_here_documents(folder):
    return check(folder, {"build.sh": "arch=1\n" + "cat <<EOF\n" * 100_000})


@case(f"Dockerfile.*{WORK}", is_large=True)
def copies_of_a_large_stage(folder):
    first = f"{GPU_IMAGE} AS a\nENV A={'a' * 1_000_000}\n"
    return check(folder, {"Dockerfile": first + "FROM a\n" * 999})


@case("more than 256 MiB in all the files that declare something", exit_code=3, is_large=True)
def size_of_all_files(folder):
    check(folder, {"README.md": "", "a.sh": "#" * 30_000_000})
    for number in range(10):
        (folder / f"{number}.sh").hardlink_to(folder / "a.sh")
    return ["check", ".", "--gpu=t4"]


@case("requirements.txt:101.*more than 100 lines cannot be read")
def bad_lines(folder):
    return check(folder, {"requirements.txt": "a b c\n" * 5000})


@case("requirements.txt:1.*marker .* cannot be parsed")
def nested_marker(folder):
    marker = "(" * 33 + "os_name == 'posix'" + ")" * 33
    return check(folder, {"requirements.txt": f"torch; {marker}"})


@case("Dockerfile.*more than 1000 stages")
def stages(folder):
    return check(folder, {"Dockerfile": "FROM ubuntu\n" * 1001})


@case("Dockerfile.*more than 1000 lists")
def doubling_stages(folder):
    first = f"{GPU_IMAGE} AS s0\nENV CUDAARCHS=75\n"
    return check(
        folder, {"Dockerfile": first + lines("FROM s{0} AS s{1}\nCOPY --from=s{0} a b", 64)}
    )


@case("Dockerfile:1.*name of more than 1000 characters")
def image_name(folder):
    return check(folder, {"Dockerfile": GPU_IMAGE + "-a" * 500})


@case("build.sh.*more than 1000 architectures")
def architectures(folder):
    return check(folder, {"build.sh": "nvcc" + " -arch=sm_75" * 1001})


@case(f"Makefile.*{WORK}", is_large=True)
def make_doubling(folder):
    text = "A0 = arch\n" + lines("A{1} =" + " $(A{0})" * 10, 11) + "all:\n\tnvcc $(A11)\n"
    return check(folder, {"Makefile": text})


@case(f"Makefile.*{WORK}", is_large=True)
def make_loops(folder):
    loops = "$(foreach a,$(A)," * 6 + ")" * 6
    return check(folder, {"Makefile": "A =" + " arch" * 100 + f"\nB := {loops}\n"})


@case(f"CMakeLists.txt.*{WORK}", is_large=True)
def cmake_doubling(folder):
    loop = "foreach(i" + " 1" * 64 + ")\nlist(APPEND A ${A})\nendforeach()\n"
    return check(folder, {"CMakeLists.txt": "set(A cuda arch)\n" + loop})


@case("pyproject.toml:1.*nested value depth of 256")
def toml_nesting(folder):
    return check(folder, {"pyproject.toml": "a = " + "[" * 257 + "]" * 257})


@case("pyproject.toml:1.*a key of more than 32 parts")
def toml_key(folder):
    return check(folder, {"pyproject.toml": "a." * 32 + "a = 1"})


@case(f"pyproject.toml.*{WORK}")
def toml_tables(folder):
    return check(folder, {"pyproject.toml": lines("[a{0}.b]", 40_000)})


@case(r"environment.yml:1.*nested \d+ levels deep")
def yaml_nesting(folder):
    return check(folder, {"environment.yml": "a: " + "[" * 2001 + "]" * 2001})


@case(f"environment.yml.*{WORK}")
def yaml_size(folder):
    return check(folder, {"environment.yml": "a: [" + "b," * 400_000 + "]"})


@case(f"environment.yml.*{WORK}", is_large=True)
def yaml_aliases(folder):
    text = "a: &a {pip: [" + "b, " * 10_000 + "]}\ndependencies: [" + "*a, " * 10_000 + "]"
    return check(folder, {"environment.yml": text})


@case("search for an edit takes more work than its limit", exit_code=1, is_large=True)
def search_for_a_fix(folder):
    padding = "# " + "-" * 1_000_000 + "\n"
    flags = lines("t{0}:\n\tnvcc -gencode arch=compute_86,code=sm_86", 12)
    files = {"Makefile": flags + padding * 8}
    return ["fix", *check(folder, files)[1:]]
