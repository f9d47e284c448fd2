#!/bin/sh -eu
# go test, with and without the race detector: HTTP, children, preemption, faults and profiling.
export GOCACHE="$PWD/cache" GOPATH="$PWD/path" GOPROXY=off GOFLAGS=-buildvcs=false
mkdir module
cd module
printf 'module example.test/work\ngo 1.19\n' >go.mod
cat >serve_test.go <<'EOF'
package work

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestServes(t *testing.T) {
	server := httptest.NewServer(http.FileServer(http.Dir(".")))
	defer server.Close()
	var group sync.WaitGroup
	for i := 0; i < 50; i++ {
		group.Add(1)
		go func() {
			defer group.Done()
			response, err := http.Get(server.URL + "/work_test.go")
			if err != nil {
				t.Error(err)
				return
			}
			defer response.Body.Close()
			if text, _ := io.ReadAll(response.Body); !strings.Contains(string(text), "TestFaults") {
				t.Error("cut short")
			}
		}()
	}
	group.Wait()
}
EOF
cat >work_test.go <<'EOF'
package work

import (
	"io"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"testing"
)

func TestChildren(t *testing.T) {
	if out, err := exec.Command("sh", "-c", "echo out; exit 3").Output(); string(out) != "out\n" ||
		err.Error() != "exit status 3" {
		t.Error(out, err)
	}
}

func TestFaults(t *testing.T) {
	defer func() { _ = recover().(runtime.Error) }()
	var nowhere *int
	t.Error(*nowhere)
}

// Only a signal can stop this loop for the collector.
func TestPreempts(t *testing.T) {
	if err := pprof.StartCPUProfile(io.Discard); err != nil {
		t.Fatal(err)
	}
	defer pprof.StopCPUProfile()
	go func() {
		for {
		}
	}()
	for i := 0; i < 20; i++ {
		runtime.GC()
	}
}
EOF
go test -v >results
go test -v -vet=off -race work_test.go >>results
grep -o '^--- [A-Z]*: [A-Za-z]*' results
echo 'done'
