import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.message.ResponseHeaderData;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.ByteBufferAccessor;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Field;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.protocol.types.Type;
import org.apache.kafka.common.record.MemoryRecords;

/**
 * Prints frames of random content, as Kafka's library writes them, for every version of the APIs
 * whose keys are the arguments. Each line is: request|response KEY VERSION HEX.
 */
public class WireSamples {
    private static final int SAMPLES_PER_VERSION = 8;
    private static final Random RANDOM = new Random(1);

    public static void main(String[] keys) {
        for (String key : keys) {
            ApiMessageType api = ApiMessageType.fromApiKey(Short.parseShort(key));
            for (short version = 0; version <= api.highestSupportedVersion(true); version++) {
                for (int i = 0; i < SAMPLES_PER_VERSION; i++) {
                    printExchange(api, version);
                }
            }
        }
    }

    private static void printExchange(ApiMessageType api, short version) {
        RequestHeaderData request = new RequestHeaderData()
                .setRequestApiKey(api.apiKey())
                .setRequestApiVersion(version)
                .setCorrelationId(RANDOM.nextInt())
                .setClientId(RANDOM.nextBoolean() ? text() : null);
        ResponseHeaderData response = new ResponseHeaderData().setCorrelationId(RANDOM.nextInt());
        String which = " " + api.apiKey() + " " + version + " ";
        System.out.println("request" + which + hex(request, api.requestHeaderVersion(version))
                + body(api.newRequest(), api.requestSchemas()[version], version));
        System.out.println("response" + which + hex(response, api.responseHeaderVersion(version))
                + body(api.newResponse(), api.responseSchemas()[version], version));
    }

    /** Goes through the generated class, which leaves out tagged fields that have their default. */
    private static String body(ApiMessage message, Schema schema, short version) {
        Object struct = value(schema);
        ByteBuffer bytes = ByteBuffer.allocate(schema.sizeOf(struct));
        schema.write(bytes, struct);
        message.read(new ByteBufferAccessor(bytes.flip()), version);
        return hex(message, version);
    }

    private static String hex(ApiMessage message, short version) {
        ByteBuffer bytes = MessageUtil.toByteBuffer(message, version);
        return HexFormat.of().formatHex(bytes.array(), 0, bytes.limit());
    }

    private static Object value(Type type) {
        if (type instanceof Schema schema) {
            Struct struct = new Struct(schema);
            for (BoundField field : schema.fields()) {
                struct.set(field, value(field.def.type));
            }
            return struct;
        }
        if (type instanceof TaggedFields tagged) {
            Map<Integer, Object> values = new TreeMap<>();
            fieldsOf(tagged).forEach((tag, field) -> {
                if (RANDOM.nextInt(4) > 0) {
                    values.put(tag, value(field.type));
                }
            });
            return values;
        }
        if (type.isNullable() && RANDOM.nextInt(4) == 0) {
            return null;
        }
        if (type.isArray()) {
            Object[] elements = new Object[(RANDOM.nextInt(6) + 1) / 2];
            for (int i = 0; i < elements.length; i++) {
                elements[i] = value(type.arrayElementType().get());
            }
            return elements;
        }
        return primitive(type.toString().replaceAll("COMPACT_|NULLABLE_", ""));
    }

    @SuppressWarnings("unchecked")
    private static Map<Integer, Field> fieldsOf(TaggedFields tagged) {
        try {
            var member = TaggedFields.class.getDeclaredField("fields");
            member.setAccessible(true);
            return new TreeMap<>((Map<Integer, Field>) member.get(tagged));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Object primitive(String name) {
        return switch (name) {
            case "BOOLEAN" -> RANDOM.nextBoolean();
            case "FLOAT64" -> RANDOM.nextGaussian();
            case "INT8" -> (byte) RANDOM.nextInt();
            case "INT16" -> (short) RANDOM.nextInt();
            case "INT32" -> RANDOM.nextInt();
            case "INT64" -> RANDOM.nextLong();
            case "UUID" -> new Uuid(RANDOM.nextLong(), RANDOM.nextLong());
            case "STRING" -> text();
            case "BYTES" -> ByteBuffer.wrap(text().getBytes());
            case "RECORDS" -> MemoryRecords.readableRecords(ByteBuffer.wrap(text().getBytes()));
            default -> throw new IllegalArgumentException("no sample of type " + name);
        };
    }

    /** Now and then long enough for a length of two varint bytes. */
    private static String text() {
        return "k\u00e1".repeat(RANDOM.nextInt(10) == 0 ? 50 : RANDOM.nextInt(3));
    }
}
