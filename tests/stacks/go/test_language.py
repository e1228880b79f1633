from seatrial.repo import syntax
from seatrial.stacks.go.stack import Go
from seatrial.stacks.language import Role
from tests.stacks.toolchains import tree_of

GO = Go.language


def test_only_what_go_would_run_is_a_test():
    data = b"""package a
        func TestA(t *testing.T) {}
        func Testify() {}
        func TestMain(m *testing.M) {}
        func (s Suite) TestB() {}
        func FuzzC(f *testing.F) {}
        func ExampleQuiet() {}
        func Example_loud() {
            // Output: 1
        }
    """
    assert [t.name for t in GO.tests_in("a_test.go", data)] == [
        ("TestA",),
        ("FuzzC",),
        ("Example_loud",),
    ]
    assert not GO.tests_in("a.go", data)


def test_an_emptied_function_returns_zero_values():
    data = b"package a\nfunc A() {}\nfunc B() (int, []T) {}\nfunc C() (n, m int) {}\nfunc D() *T {}"
    returned = [
        GO.emptied("a.go", f).split("return")[1].split("}")[0].strip()
        for f in syntax.definitions("a.go", data)
    ]
    assert returned == ["", "*new(int), *new([]T)", "", "*new(*T)"]


async def test_roles_and_imports(checkout, opened):
    files = {
        "go.mod": ("\ufeffmodule example.test/m // a comment\r\n", Role.SOURCE),
        "a.go": ('package a\nimport "example.test/m/httptest"', Role.SOURCE),
        "a_test.go": ('package a\nimport u "example.test/m/testutil"\nfunc TestA() {}', Role.TEST),
        "export_test.go": ("package a", Role.SUPPORT),
        "testutil/u.go": ("package testutil", Role.SUPPORT),
        "httptest/h.go": ("package httptest", Role.SOURCE),
        "testdata/in.go": ("", Role.DATA),
        ".golangci.yml": ("", Role.CONFIG),
    }
    tree = await tree_of(checkout({path: text for path, (text, _) in files.items()}), opened)
    assert {p: GO.role(tree, p) for p in files} == {p: role for p, (_, role) in files.items()}
    assert GO.imports(tree, "a_test.go") == {"a.go", "testutil/u.go"}


async def test_a_workspace_is_one_project(checkout, opened):
    files = dict.fromkeys(["w/a/go.mod", "w/b/go.mod", "examples/go.mod", "testdata/go.mod"], "")
    files |= dict.fromkeys(["w/a/a.go", "c/c.go", "examples/e.go", "docs/go.mod"], "")
    files |= {"w/go.work": "use ./a\r\nuse (\r\n./b\r\n)", "c/go.mod": "replace a => ../w/a"}
    tree = await tree_of(checkout(files), opened)
    assert Go.detect(tree) == [Go("c"), Go("w")]
    assert Go("c").depends_on(tree) == ["w/a"]
    assert Go("w").describe(tree).test == "go test ./a/... ./b/..."


def test_only_a_plain_go_test_is_read():
    assert Go("").runs("go test -race -tags 'a b' ./...")
    assert not any(map(Go("").runs, ["go test -run A", "go test ./... | tee", "make test"]))
