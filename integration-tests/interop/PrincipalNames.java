import java.io.FileInputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import org.apache.kafka.common.security.ssl.SslPrincipalMapper;

/** Prints the user that Kafka makes of each certificate. Arguments: the rules, then the files. */
public final class PrincipalNames {
    private PrincipalNames() {
    }

    public static void main(String[] args) throws Exception {
        PrintStream out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
        SslPrincipalMapper mapper = SslPrincipalMapper.fromRules(args[0]);
        for (int i = 1; i < args.length; i++) {
            try (InputStream file = new FileInputStream(args[i])) {
                X509Certificate certificate =
                    (X509Certificate)
                            CertificateFactory.getInstance("X.509").generateCertificate(file);
                out.println(mapper.getName(certificate.getSubjectX500Principal().getName()));
            }
        }
    }
}
