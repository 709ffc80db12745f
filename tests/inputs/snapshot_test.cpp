#include <algorithm>

#include "base/text.hpp"
#include "inputs/scratch_checkout.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Names paths_of(const InputFiles& files) {
  Names paths;
  for (size_t index = 0; index < files.size(); ++index) {
    paths.push_back(files[index].path);
  }
  return paths;
}

Names changed_by(const ScratchCheckout& checkout, const std::string& script) {
  const InputFiles before = checkout.files();
  checkout.shell(script);
  Names paths;
  for (const FileDifference& difference : differences(before, checkout.files())) {
    paths.push_back(difference.path);
  }
  return paths;
}

TEST_CASE("a snapshot holds the files that git tracks or does not ignore, however they are named") {
  const ScratchCheckout checkout(R"sh(
    mkdir -p a/b a-b build logs keep empty .cache; printf 'build/\n*.o\nlogs/*\n!logs/kept\n/top\n' > .gitignore
    echo '*' > .cache/.gitignore; echo '!x.o' > keep/.gitignore; echo excluded >> .git/info/exclude
    touch a/b/c a/top a-b/c a.c top build/forced build/t logs/kept logs/x keep/x.o y.o .cache/z excluded
    touch -- ':(top)x' '*' '-n' 'sp ace' "$(printf 'new\nline')" "$(printf 'bad\377')" '"q"' '#x' '!y'
    git add -f build/forced a/b/c)sh");
  const std::string listed = checkout.shell("git ls-files -z --cached --others --exclude-standard");
  const auto names = split(listed, '\0');
  Names expected(names.begin(), names.end() - 1);
  std::ranges::sort(expected);
  CHECK(expected.size() == 18);
  CHECK(paths_of(checkout.files()) == expected);
}

TEST_CASE("the same content has the same digest when untracked, staged, committed or cloned elsewhere") {
  ScratchCheckout checkout("mkdir d; echo a > d/a; echo b > b; chmod +x b; ln -s d/a link; ln -s d folder");
  const std::string digest = checkout.files().digest();
  CHECK(changed_by(checkout, "git add -A").empty());
  CHECK(changed_by(checkout, "commit; touch b").empty());
  checkout.shell("umask 077; git clone -q . ../clone");
  checkout.options.root += "/../clone";
  CHECK(checkout.files().digest() == digest);
}

TEST_CASE("a snapshot shows edits that git's index or its filters hide") {
  const ScratchCheckout checkout("echo one | tee f g; commit");
  const std::string script = GENERATE(
      "git update-index --skip-worktree f; echo two > f",
      "git update-index --assume-unchanged f; echo two > f", "git update-index --skip-worktree f; rm f",
      "git config core.fileMode false; chmod +x f", "git config core.autocrlf true; rm f; git checkout f",
      "echo 'f filter=x' > .git/info/attributes; git config filter.x.smudge 'tr o 0'; rm f; git checkout f",
      "cp -p f ../old; echo two > f; touch -r ../old f", "rm f; ln -s one f");
  CAPTURE(script);
  CHECK(changed_by(checkout, script) == Names{"f"});
}

TEST_CASE("the cache of digests does not hide an edit that keeps a file's size and time") {
  const ScratchCheckout checkout("echo one > f; sleep 0.05");
  const std::string digest = checkout.files().digest();
  CHECK(checkout.shell("ls ../state/digests").starts_with("files-"));
  CHECK(checkout.files().digest() == digest);
  checkout.shell("truncate -s 7 ../state/digests/*");
  CHECK(checkout.files().digest() == digest);
  CHECK(changed_by(checkout, "cp -p f ../old; echo two > f; touch -r ../old f") == Names{"f"});
}

TEST_CASE("a link counts by its text and by what it leads to") {
  ScratchCheckout checkout(R"(
    mkdir d build made ../data; echo build > .gitignore; touch d/a d/b build/t made/t ../data/x ../one
    ln -s d/a file; ln -s build/t ignored; ln -s ../one outside; ln -s ../data data; ln -s ../later dangling
    ln -s made/t product; ln -s loop loop; ln -s /dev/null null; mkdir e; ln -s ../d e/d; ln -s ../e d/e)");
  checkout.options.outputs = {"made"};
  CHECK(checkout.read()->snapshot()->doubts.empty());
  CHECK(changed_by(checkout, "echo 1 > d/a") == Names{"d/a", "d/e", "e/d", "file"});
  CHECK(changed_by(checkout, "echo 1 > build/t") == Names{"ignored"});
  CHECK(changed_by(checkout, "echo 1 > ../one") == Names{"outside"});
  CHECK(changed_by(checkout, "touch ../data/y") == Names{"data"});
  CHECK(changed_by(checkout, "touch ../later") == Names{"dangling"});
  CHECK(changed_by(checkout, "ln -sf ./d/a file") == Names{"file"});
  CHECK(changed_by(checkout, "echo 1 > made/t").empty());
}

TEST_CASE("the files of submodules and nested repositories count, by their own ignore rules") {
  const ScratchCheckout checkout(R"(
    git init -q ../sub; (cd ../sub; echo '*.o' > .gitignore; touch s.log; commit)
    echo '*.log' > .gitignore; git submodule -q add "$PWD/../sub" sub; commit)");
  CHECK(changed_by(checkout, "echo 1 > sub/s.log; touch sub/new.log sub/x.o") ==
        Names{"sub/new.log", "sub/s.log"});
  CHECK(changed_by(checkout, "git submodule -q deinit -f sub") ==
        Names{"sub/.gitignore", "sub/new.log", "sub/s.log"});
  CHECK(changed_by(checkout, "git init -q nested; touch nested/n.log") == Names{"nested/n.log"});
}

TEST_CASE("what Proctor, Python and the steps write is not in a snapshot") {
  ScratchCheckout checkout(R"(
    mkdir -p state out t/__pycache__; touch out/.gitkeep junit.xml; commit
    touch state/db out/t t/__pycache__/a.pyc outer)");
  checkout.options.state = checkout.options.root + "/state";
  checkout.options.own_paths = {checkout.options.root + "/junit.xml"};
  checkout.options.outputs = {"out"};
  CHECK(paths_of(checkout.files()) == Names{"out/.gitkeep", "outer"});
}

TEST_CASE("a project in a subfolder sees the whole checkout, unless git ignores the project") {
  ScratchCheckout checkout("mkdir -p p/q lib; touch p/q/a p/b lib/c");
  checkout.options.state = checkout.options.root;
  checkout.options.root += "/p/q";
  CHECK(paths_of(checkout.files()) == Names{"../../lib/c", "../b", "a"});
  checkout.shell("echo q > ../.gitignore");
  CHECK(Checkout::read(checkout.options).error().message == "git ignores all of the project's files");
}

TEST_CASE("a named pipe is doubt, and so is a link that reaches it") {
  const ScratchCheckout checkout("mkdir d; mkfifo d/pipe; ln -s d link");
  const std::map<std::string, std::string> expected{
      {"d/pipe", "d/pipe is a pipe, a socket or a device"},
      {"link", "link leads to d/pipe, which is a pipe, a socket or a device"}};
  CHECK(checkout.read()->snapshot()->doubts == expected);
}

}  // namespace
}  // namespace proctor::testing
