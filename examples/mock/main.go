// Mock stands in for the services that the examples call, and for a mail server.
// It listens only on this machine, and logs what it is asked.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/weir/weir/examples/mock/services"
)

func main() {
	httpPort := flag.Int("http", 8089, "the port for HTTP; 0 picks a free one")
	smtpPort := flag.Int("smtp", 2525, "the port for mail; 0 picks a free one")
	flag.Parse()
	log.SetFlags(log.Ltime | log.Lmicroseconds)

	web, mail := listen(*httpPort), listen(*smtpPort)
	log.Printf("HTTP is at http://%s and mail is at %s", web.Addr(), mail.Addr())
	go func() { log.Fatal(services.NewInbox(log.Default()).Serve(mail)) }()
	log.Fatal(http.Serve(web, services.New(log.Default())))
}

func listen(port int) net.Listener {
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		log.Fatalf("%v; choose other ports with -http and -smtp", err)
	}
	return listener
}
