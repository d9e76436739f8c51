import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.message.ApiMessageType;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.types.BoundField;
import org.apache.kafka.common.protocol.types.Schema;
import org.apache.kafka.common.protocol.types.Struct;
import org.apache.kafka.common.protocol.types.TaggedFields;
import org.apache.kafka.common.record.BaseRecords;
import org.apache.kafka.common.record.MemoryRecords;
import org.apache.kafka.common.record.MemoryRecordsBuilder;
import org.apache.kafka.common.record.Record;
import org.apache.kafka.common.record.RecordBatch;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.requests.RequestHeader;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.requests.ResponseHeader;
import org.apache.kafka.common.utils.Utils;

/**
 * Kafka's own client library as a filter: a line of JSON in, a line of JSON out. Fields have
 * Kafka's names in snake case, and bytes are base64.
 */
public final class Codec {
    private static final ObjectMapper JSON = new ObjectMapper();

    public static void main(String[] args) throws IOException {
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            Map<String, Object> reply;
            try {
                reply = Map.of("result", serve(JSON.readTree(line)));
            } catch (ReflectiveOperationException | RuntimeException failure) {
                reply = Map.of("failure", failure.toString());
            }
            System.out.write(JSON.writeValueAsBytes(reply));
            System.out.println();
            System.out.flush();
        }
    }

    private static Object serve(JsonNode order) throws ReflectiveOperationException, IOException {
        String verb = order.get("verb").asText();
        if (verb.equals("apis")) {
            Map<String, Object> apis = new LinkedHashMap<>();
            for (ApiKeys api : ApiKeys.zkBrokerApis()) {
                apis.put(api.name, Map.of("key", api.id, "latest", api.latestVersion(false)));
            }
            return apis;
        }
        if (verb.equals("records")) {
            return buildRecords(order);
        }
        ApiKeys api = ApiKeys.forId(order.get("key").asInt());
        short version = order.get("version").shortValue();
        return verb.equals("encode")
            ? encode(api, version, order.get("fields"))
            : decode(api, version, ByteBuffer.wrap(order.get("frame").binaryValue()));
    }

    private static byte[] encode(ApiKeys api, short version, JsonNode fields)
            throws ReflectiveOperationException, IOException {
        ApiMessageType type = api.messageType;
        ApiMessage request = type.newRequest();
        fill(request, type.requestSchemas()[version], fields);
        var header = new RequestHeader(api, version, "oracle", 1);
        return Utils.toArray(
            RequestUtils.serialize(header.data(), header.headerVersion(), request, version));
    }

    /** Leaves out the fields that this version's schema lacks. */
    private static void fill(Object message, Schema schema, JsonNode fields)
            throws ReflectiveOperationException, IOException {
        for (var each = fields.fields(); each.hasNext();) {
            var field = each.next();
            String name = "set" + field.getKey().replace("_", "");
            Method setter = Arrays.stream(message.getClass().getMethods())
                .filter(method -> method.getName().equalsIgnoreCase(name))
                .findAny()
                .orElseThrow(() -> new NoSuchMethodException(message.getClass() + "." + name));
            BoundField known = schema.get(field.getKey());
            if (known != null) {
                var element = known.def.type.arrayElementType().orElse(known.def.type);
                Type type = setter.getGenericParameterTypes()[0];
                setter.invoke(message, convert(field.getValue(), type, element));
            }
        }
    }

    @SuppressWarnings("unchecked")
    private static Object convert(JsonNode value, Type type, Object schema)
            throws ReflectiveOperationException, IOException {
        if (value.isNull()) {
            return null;
        }
        if (value.isArray()) {
            boolean isList = type instanceof ParameterizedType;
            var items = isList ? new ArrayList<>() : (Collection<Object>) create(type);
            Type generic = isList ? type : ((Class<?>) type).getGenericSuperclass();
            Type itemType = ((ParameterizedType) generic).getActualTypeArguments()[0];
            for (JsonNode item : value) {
                items.add(convert(item, itemType, schema));
            }
            return items;
        }
        if (value.isObject()) {
            Object message = create(type);
            fill(message, (Schema) schema, value);
            return message;
        }
        if (type == BaseRecords.class) {
            return MemoryRecords.readableRecords(ByteBuffer.wrap(value.binaryValue()));
        }
        return type == Uuid.class
            ? Uuid.fromString(value.asText())
            : JSON.treeToValue(value, (Class<?>) type);
    }

    private static Object create(Type type) throws ReflectiveOperationException {
        return ((Class<?>) type).getConstructor().newInstance();
    }

    private static Object decode(ApiKeys api, short version, ByteBuffer frame) {
        ResponseHeader.parse(frame, api.responseHeaderVersion(version));
        Struct response = api.messageType.responseSchemas()[version].read(frame);
        if (frame.hasRemaining()) {
            throw new IllegalStateException(frame.remaining() + " stray bytes after " + response);
        }
        return plain(response);
    }

    private static Object plain(Object value) {
        if (value instanceof Struct struct) {
            Map<String, Object> fields = new LinkedHashMap<>();
            for (BoundField field : struct.schema().fields()) {
                if (field.def.type instanceof TaggedFields) {
                    ((Map<?, ?>) struct.get(field)).forEach((tag, item) ->
                        fields.put("tag_" + tag, plain(item)));
                } else {
                    fields.put(field.def.name, plain(struct.get(field)));
                }
            }
            return fields;
        }
        if (value instanceof Object[] items) {
            return Arrays.stream(items).map(Codec::plain).toList();
        }
        if (value instanceof MemoryRecords records) {
            List<Object> described = new ArrayList<>();
            for (RecordBatch batch : records.batches()) {
                batch.ensureValid();
                batch.forEach(record -> described.add(describe(batch, record)));
            }
            return described;
        }
        if (value instanceof ByteBuffer bytes) {
            return Utils.toArray(bytes);
        }
        return value instanceof Uuid ? value.toString() : value;
    }

    private static Object describe(RecordBatch batch, Record record) {
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("offset", record.offset());
        fields.put("magic", batch.magic());
        fields.put("codec", batch.compressionType().name);
        fields.put("timestamp_type", batch.timestampType().name);
        // A marker bears the time of its broker.
        fields.put("timestamp", batch.isControlBatch() ? 0 : record.timestamp());
        fields.put("transactional", batch.isTransactional());
        fields.put("leader_epoch", batch.partitionLeaderEpoch());
        fields.put("sequence", record.sequence());
        fields.put("key", plain(record.key()));
        fields.put("value", plain(record.value()));
        fields.put("headers", Arrays.stream(record.headers()).map(Header::key).toList());
        return fields;
    }

    private static byte[] buildRecords(JsonNode order) throws IOException {
        MemoryRecordsBuilder builder = MemoryRecords.builder(
            ByteBuffer.allocate(1024), (byte) order.get("magic").asInt(),
            Compression.of(order.get("codec").asText()).build(), TimestampType.CREATE_TIME, 0L);
        long timestamp = order.get("timestamp").asLong();
        for (JsonNode value : order.get("values")) {
            builder.append(timestamp++, null, value.binaryValue());
        }
        return Utils.toArray(builder.build().buffer());
    }
}
