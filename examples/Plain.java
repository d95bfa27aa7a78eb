// Calls a model from JDBC: one answer, a batch of labels, and JSON.
//
// usage: java -cp postgresql.jar Plain.java URL MESSAGE...

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Arrays;

public class Plain {
    static final String[] LABELS = {"billing", "delivery", "login"};
    static final String SCHEMA = """
        {"type": "object", "properties": {"urgent": {"type": "boolean"}}, "required": ["urgent"]}""";

    public static void main(String[] args) throws SQLException {
        String[] messages = Arrays.copyOfRange(args, 1, args.length);

        try (Connection connection = DriverManager.getConnection(args[0])) {
            print(connection, "SELECT infer_generate(?, max_tokens => ?)", messages[0], 12);

            // One statement is one batch. A statement for each message would run them one at a time.
            print(connection, "SELECT infer_classify(m, ?) || ': ' || m FROM unnest(?) AS m",
                  LABELS, messages);

            // A schema may be a string, but options are jsonb and need the cast.
            print(connection, "SELECT infer_extract(?, ?, options => ?::jsonb)",
                  messages[0], SCHEMA, "{\"on_overflow\": \"truncate\"}");
        }
    }

    static void print(Connection connection, String query, Object... parameters)
            throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(query)) {
            for (int i = 0; i < parameters.length; i++)
                statement.setObject(i + 1, parameters[i]);
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next())
                    System.out.println(rows.getString(1));
            }
        }
    }
}
