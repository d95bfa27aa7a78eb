// Prints an answer while it is being generated, with JDBC.
//
// usage: java -cp postgresql.jar Streaming.java URL PROMPT

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

public class Streaming {
    static final String QUERY = "SELECT piece FROM infer_stream(?)";

    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0]);
             PreparedStatement statement = connection.prepareStatement(QUERY)) {
            // The driver waits for the last row unless it has both a transaction and a fetch size.
            connection.setAutoCommit(false);
            statement.setFetchSize(1);
            statement.setString(1, args[1]);
            try (ResultSet rows = statement.executeQuery()) {
                while (rows.next()) {
                    System.out.print(rows.getString("piece"));
                    System.out.flush();
                }
            }
            connection.commit();
        }
        System.out.println();
    }
}
