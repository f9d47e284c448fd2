#!/bin/sh -eu
# javac, jar and the virtual machine: threads, collection, faults, mappings, a watcher, a server, jcmd.
cat >Work.java <<'EOF'
import com.sun.net.httpserver.HttpServer;
import java.net.*;
import java.net.http.*;
import java.nio.channels.FileChannel;
import java.nio.file.*;
import java.util.stream.IntStream;

public class Work {
    static int deeper(int n) { return deeper(n + 1) + 1; }

    static String output(String... command) throws Exception {
        return new String(new ProcessBuilder(command).start().getInputStream().readAllBytes());
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(0, 4000).parallel().mapToLong(n -> new byte[n * 50].length).sum());
        try { deeper(0); } catch (StackOverflowError error) { System.out.println("overflow"); }
        try { ((String) null).length(); } catch (NullPointerException error) { System.out.println("null"); }

        var folder = Files.createDirectory(Path.of("watched"));
        var watcher = folder.getFileSystem().newWatchService();
        folder.register(watcher, StandardWatchEventKinds.ENTRY_CREATE);
        try (var file = FileChannel.open(folder.resolve("mapped"), StandardOpenOption.CREATE,
                StandardOpenOption.READ, StandardOpenOption.WRITE); var lock = file.lock()) {
            var mapping = file.map(FileChannel.MapMode.READ_WRITE, 0, 5);
            mapping.put("hello".getBytes());
            mapping.force();
        }
        System.out.println(watcher.take().pollEvents().get(0).context() + " " + output("cat", "watched/mapped"));

        var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.createContext("/", exchange -> { exchange.sendResponseHeaders(204, -1); exchange.close(); });
        server.start();
        var request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + server.getAddress().getPort()));
        System.out.println(HttpClient.newHttpClient().send(request.build(), HttpResponse.BodyHandlers.discarding()).statusCode());
        server.stop(0);

        System.out.println(output("jcmd", "" + ProcessHandle.current().pid(), "Thread.print").contains("Work.main"));
    }
}
EOF
javac -d classes Work.java
jar --create --file work.jar --main-class Work -C classes .
java -Xmx64m -jar work.jar
echo 'done'
