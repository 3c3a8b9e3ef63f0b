// Command relay stands in for the program whose name it has. It passes each run
// to the test's stand-in project, at the address in CLOUD_URL.
package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
)

func main() {
	log.SetFlags(0)
	stdin, _ := io.ReadAll(os.Stdin)
	request, _ := json.Marshal(map[string]any{"Program": filepath.Base(os.Args[0]), "Args": os.Args[1:], "Stdin": stdin})
	response, err := http.Post(os.Getenv("CLOUD_URL")+"/run", "application/json", bytes.NewReader(request))
	if err != nil {
		log.Fatal(err)
	}
	answer, _ := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		log.Fatalf("%s", answer)
	}
	_, _ = os.Stdout.Write(answer)
}
