#include "observe/observer.hpp"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "base/files.hpp"
#include "base/text.hpp"
#include "observe/daemons.hpp"
#include "process/channel.hpp"
#include "process/process.hpp"
#include "process/temporary_folder.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

using SeenPaths = std::vector<std::string>;

constexpr const char* k_interrupted = "a signal interrupted one of its file calls";

bool has_path(const SeenPaths& paths, const std::string& path) {
  return std::ranges::count(paths, path) == 1;
}

// A checkout in "top", beside a folder "out".
class ObservedScene {
 public:
  ObservedScene() {
    std::filesystem::create_directories(top + "/d/e");
    std::filesystem::create_directories(base + "/out");
    for (const char* file : {"a", "b", "unused", "d/x", "d/e/y"}) {
      std::ofstream(top + "/" + file) << file;
    }
  }

  // Runs the script without observing it, and returns whether it succeeded.
  bool prepare(const std::string& script) const {
    return capture({{"sh", "-ec", script}, top}, Seconds(60)).value().succeeded();
  }

  std::unique_ptr<Observer> start() const {
    auto observer = Observer::start({top, top});
    INFO((observer ? "" : observer.error().message));
    REQUIRE(observer);
    return std::move(*observer);
  }

  ObservedAccess observe(const std::vector<std::string>& words) const {
    const auto observer = start();
    Captured captured;
    observer->run([&] { captured = capture({words, top, {{"PWD", top}}}, Seconds(60)).value(); });
    INFO(captured.err);
    REQUIRE(captured.succeeded());
    return observer->observation();
  }
  ObservedAccess shell(const std::string& script) const { return observe({"/bin/sh", "-ec", script}); }
  ObservedAccess python(const std::string& code) const {
    return observe({"python3", "-ISc", "import os, socket, ctypes\n" + code});
  }

  TemporaryFolder folder = TemporaryFolder::create(system_temporary_folder() + "/observer-", true).value();
  std::string base = std::filesystem::canonical(folder.path()).string();
  std::string top = base + "/top";
};

}  // namespace

TEST_CASE("an observer sees what is opened, examined, listed and missed, and nothing else", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.shell("env -i /bin/cat a; test -f b; test ! -e d/no/z; echo d/e/*");
  CHECK(seen.doubt.empty());
  CHECK(seen.read == SeenPaths{"a", "b", "d", "d/e"});
  CHECK(seen.examined == SeenPaths{"b", "d"});
  CHECK(seen.missing == SeenPaths{"d/no"});
  CHECK(seen.listed == SeenPaths{"d/e"});
  CHECK(seen.names == std::vector<SeenPaths>{{"y"}});
  CHECK(seen.written.empty());
}

TEST_CASE("an observer follows descriptors, threads and the links in /proc", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python(R"(
import threading
d = os.open('d', os.O_PATH)
thread = threading.Thread(target=lambda: os.stat('x', dir_fd=d)); thread.start(); thread.join()
open(f'/dev/fd/{d}/e/y')
open('/proc/self/root' + os.getcwd() + '/a')
os.chdir('../out')
open('/proc/thread-self/cwd/../top/b')
)");
  CHECK(seen.doubt.empty());
  CHECK(seen.read == SeenPaths{"a", "b", "d", "d/e", "d/e/y", "d/x"});
}

TEST_CASE("a path is followed afresh when a folder on its way has become a link", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python(R"(
top = os.getcwd(); out = os.path.dirname(top) + '/out'
os.makedirs(out + '/p/e')
for _ in range(2):
    assert not os.path.exists(out + '/p/e/y') and not os.path.exists(out + '/p/x')
os.rename(out + '/p', out + '/old'); os.symlink(top + '/d', out + '/p')
open(out + '/p/e/y'); open(out + '/p/x')
os.symlink(top + '/a', out + '/old/link'); os.lstat(out + '/old/link'); open(out + '/old/link')
os.stat(top + '/d/x'); os.stat(top + '/d/..'); os.stat(top + '/d/../d'); open(top + '/d/../b')
)");
  CHECK(seen.doubt.empty());
  CHECK(seen.read == SeenPaths{"a", "b", "d", "d/e", "d/e/y", "d/x"});
}

TEST_CASE("an observer sees a search of PATH, and the interpreters that the kernel opens", "[observe]") {
  const ObservedScene scene;
  REQUIRE(scene.prepare(R"sh(ln -s /bin/sh shell; echo '#!shell' >inner; echo '#! inner -x' >d/outer
      chmod +x inner d/outer; ln -s "$(ldd /bin/sh | awk '/ld-linux/ {print $1}')" loader
      echo 'int main() {}' | c++ -xc++ - -o program -Wl,--dynamic-linker=loader)sh"));
  CHECK(scene.observe({"./program"}).read == SeenPaths{"loader", "program"});
  const auto observer = scene.start();
  observer->run([&] { (void)capture({{"outer"}, scene.top, {{"PATH", "d/e:d"}}}, Seconds(60)); });
  CHECK(observer->observation().read == SeenPaths{"d", "d/e", "d/outer", "inner", "shell"});
  CHECK(observer->observation().missing == SeenPaths{"d/e/outer"});
}

TEST_CASE("an observer sees a static program, and a lookup that openat2 confines to a folder", "[observe]") {
  const ObservedScene scene;
  std::ofstream(scene.base + "/out/program.c") << R"(
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>
int main() {
  struct open_how how = {.resolve = RESOLVE_IN_ROOT};
  return syscall(SYS_openat2, open("d", O_RDONLY), "/../e/y", &how, sizeof how) < 0;
})";
  REQUIRE(scene.prepare("cc -static ../out/program.c -o ../out/program"));
  CHECK(scene.observe({"../out/program"}).read == SeenPaths{"d", "d/e", "d/e/y"});
}

TEST_CASE("an observer tells what was made from what was read and then written", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python(R"(
open('new', 'w').write('1'); open('new').read()
open('a').read(); open('a', 'w')
open('b', 'a')
os.mkdir('../out/built'); open('../out/built/f', 'w'); os.rename('../out/built', 'built'); open('built/f')
)");
  CHECK(seen.read == SeenPaths{"a", "b"});
  CHECK(seen.written == SeenPaths{"a", "b", "built", "built/f", "new"});
}

TEST_CASE("what a process moves or links out of the checkout counts as read", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python("os.link('a', '../out/a'); os.rename('d', '../out/d')");
  CHECK(seen.read == SeenPaths{"a", "d", "d/e", "d/e/y", "d/x"});
  CHECK(seen.examined.empty());
  CHECK(seen.listed == SeenPaths{"d", "d/e"});
}

TEST_CASE("an observer finds the checkout in a sandbox, and doubts a mount of a part", "[observe]") {
  const ObservedScene scene;
  const std::string sandbox = "bwrap --ro-bind / / --proc /proc --dev /dev --unshare-pid --die-with-parent ";
  if (!scene.prepare(sandbox + "true")) {
    WARN("bubblewrap does not work here");
    return;
  }
  const ObservedAccess seen = scene.shell(
      sandbox + R"(--bind "$PWD" "${PWD%/top}/out" sh -ec 'cd ../out/d; cat x /proc/self/cwd/../a; ls e')");
  CHECK(seen.doubt.empty());
  CHECK(seen.read == SeenPaths{"a", "d", "d/e", "d/x"});
  CHECK(seen.listed == SeenPaths{"d/e"});
  CHECK(scene.shell(sandbox + R"(--bind "$PWD/d" "${PWD%/top}/out" true)").doubt ==
        "it mounted 'd' elsewhere");
}

TEST_CASE("a server that the processes did not start is a doubt, and their own is not", "[observe]") {
  const ObservedScene scene;
  CHECK(scene
            .python(R"(
for family, address in (socket.AF_UNIX, '../out/own'), (socket.AF_UNIX, '\0' + os.getcwd()), (socket.AF_INET, ('127.0.0.1', 0)):
    server = socket.socket(family); server.bind(address); server.listen()
    socket.socket(family).connect(server.getsockname())
socket.socket(socket.AF_UNIX).connect_ex('../out/none')
)")
            .doubt.empty());

  const auto daemon = Channel::listen(scene.base + "/out/daemon", false);
  CHECK(scene.python("socket.socket(socket.AF_UNIX).connect('../out/daemon')").doubt ==
        "it connected to ../out/daemon, whose server could read files for it");

  const Descriptor server(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  REQUIRE(::bind(server.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(::listen(server.get(), 1) == 0);
  ::getsockname(server.get(), reinterpret_cast<sockaddr*>(&address), &size);
  const std::string port = std::to_string(ntohs(address.sin_port));
  CHECK(scene.python("socket.socket().connect(('127.0.0.1', " + port + "))").doubt ==
        "it connected to port " + port + " of this machine, whose server could read files for it");
}

TEST_CASE("a way around the observer is a doubt, and still works", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python("open('a'); ctypes.CDLL(None).syscall(425, 0, 0); open('b')");
  CHECK(seen.doubt == "it used io_uring");
  CHECK(seen.read.empty());
  CHECK(scene.shell("ln -s /bin/true ../out/srun; ../out/srun").doubt ==
        "it ran srun, which starts processes that cannot be observed");
  CHECK(scene
            .python("ctypes.CDLL(None).mount(b'none', b'../out/none', b'overlay', "
                    "ctypes.c_ulong(0xC0ED0000), None)")
            .doubt == "it mounted a file system of the type 'overlay'");
#ifdef __x86_64__
  CHECK(scene.python("ctypes.CDLL(None).syscall(0x40000027)").doubt == "it made 32-bit system calls");
#endif
}

TEST_CASE("an observed process can be traced", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python(R"(
ptrace = ctypes.CDLL(None).ptrace
child = os.fork()
if child == 0:
    assert ptrace(0, 0, None, None) == 0
    os.execv('/bin/cat', ['cat', 'a'])
stops = 0
while os.WIFSTOPPED(os.waitpid(child, 0)[1]):
    stops += 1
    ptrace(24, child, None, None)  # on to the next system call
assert stops > 10
)");
  CHECK(seen.doubt.empty());
  CHECK(has_path(seen.read, "a"));
}

TEST_CASE("a signal fails no call if its handler asks for a restart", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python(R"(
import signal
signal.signal(signal.SIGALRM, lambda *_: None); signal.siginterrupt(signal.SIGALRM, False)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for _ in range(3000):
    os.stat('a')
signal.setitimer(signal.ITIMER_REAL, 0)
)");
  // The observer cannot tell a call that was restarted from one that failed.
  CHECK((seen.doubt.empty() ? seen.read == SeenPaths{"a"} : seen.doubt == k_interrupted));
}

TEST_CASE("a call that fails because of a signal is a doubt, even if it is the last", "[observe]") {
  const ObservedScene scene;
  const ObservedAccess seen = scene.python(R"(
import signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0001, 0.0001)
while os.path.exists('a'):
    pass
os._exit(0)
)");
  CHECK(seen.doubt == k_interrupted);
}

TEST_CASE("a named pipe is a doubt, unless the processes made it", "[observe]") {
  const ObservedScene scene;
  CHECK(scene.python("os.mkfifo('../out/pipe'); os.open('../out/pipe', os.O_RDWR); open('/dev/stdout', 'w')")
            .doubt.empty());
  CHECK(scene.python("os.open('../out/pipe', os.O_RDWR)").doubt ==
        "it connected to ../out/pipe, whose server could read files for it");
}

TEST_CASE("a server on another machine is a doubt, unless it offers downloads", "[observe]") {
  CHECK(doubt_about_remote_port(443).empty());
  CHECK(doubt_about_remote_port(6379) ==
        "it connected to port 6379 of another machine, whose server could read files for it");
}

TEST_CASE("a file that the processes inherit as a descriptor counts as read", "[observe]") {
  const ObservedScene scene;
  const Descriptor inherited(::open((scene.top + "/a").c_str(), O_RDONLY));
  const Descriptor only_written(::open((scene.top + "/b").c_str(), O_WRONLY));
  const Descriptor kept_back(::open((scene.top + "/unused").c_str(), O_RDONLY | O_CLOEXEC));
  const ObservedAccess seen =
      scene.python("assert os.read(" + std::to_string(inherited.get()) + ", 1) == b'a'");
  CHECK(seen.read == SeenPaths{"a"});
}

TEST_CASE("work that an observer is told to leave alone runs without its filter", "[observe]") {
  const ObservedScene scene;
  const auto observer = scene.start();
  const Command command{{"grep", "-hE", "^(Seccomp|NoNewPrivs)", "/proc/self/status", "a"}, scene.top};
  std::string status;
  observer->run(
      [&] { observer->run_unobserved([&] { status = capture(command, Seconds(60)).value().out; }); });
  CHECK(status == capture(command, Seconds(60)).value().out);
  CHECK(observer->observation().read.empty());
}

TEST_CASE("an observer within another one refuses, and the outer one goes on", "[observe]") {
  const ObservedScene scene;
  const auto outer = scene.start();
  std::string refusal;
  outer->run([&] {
    const auto inner = Observer::start({scene.top, scene.top});
    refusal = inner ? "" : inner.error().message;
    (void)read_file(scene.top + "/a");
  });
  CHECK(refusal == "another program, such as a container or a Proctor, observes its calls already");
  CHECK(outer->observation().read == SeenPaths{"a"});
}

TEST_CASE("a process whose observer is gone fails instead of waiting", "[observe]") {
  const ObservedScene scene;
  auto observer = scene.start();
  pid_t pid = 0;
  observer->run([&] {
    pid = spawn({{"/bin/sh", "-c", "while test -f a; do :; done 2>&-"}, scene.top}, {}).value();
  });
  while (!has_path(observer->observation().read, "a")) {
    ::usleep(1000);
  }
  observer.reset();
  int status = 0;
  CHECK(::waitpid(pid, &status, 0) == pid);
}

}  // namespace proctor::testing
