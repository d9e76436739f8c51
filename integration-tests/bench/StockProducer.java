import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Map;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** StockProducer BROKERS TOPIC: sends each line of input, with the client's default settings. */
public class StockProducer {
    public static void main(String[] args) throws IOException {
        Map<String, Object> settings = Map.of("bootstrap.servers", args[0]);
        StringSerializer text = new StringSerializer();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        try (KafkaProducer<String, String> producer = new KafkaProducer<>(settings, text, text)) {
            input.lines().forEach(line -> producer.send(new ProducerRecord<>(args[1], line),
                    (where, error) -> System.out.println(
                            error == null ? "Message delivered" : "Delivery failed: " + error)));
        }
    }
}
