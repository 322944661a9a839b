package shell

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// interpreter is looked for on the server's PATH. Git for Windows has one.
const interpreter = "sh"

func baseEnvironment() []string {
	sh, _ := exec.LookPath(interpreter) // starting the command reports its absence
	return []string{"PATH=" + filepath.Dir(sh) + ";" + filepath.Join(os.Getenv("SystemRoot"), "System32")}
}

func ownGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) error {
	// Once the leader has been waited for, its number may be another process's.
	return leader.WithHandle(func(uintptr) {
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(leader.Pid)).Run() // exec kills the leader if this fails
	})
}

func exitCode(state *os.ProcessState) int { return state.ExitCode() }
