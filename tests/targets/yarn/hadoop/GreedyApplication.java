import java.security.PrivilegedExceptionAction;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.ApplicationClientProtocol;
import org.apache.hadoop.yarn.api.ApplicationMasterProtocol;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.client.ClientRMProxy;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.InvalidResourceRequestException;
import org.apache.hadoop.yarn.util.ConverterUtils;
import org.apache.hadoop.yarn.util.Records;

/**
 * Applications of one user that ask for containers and hold what they are granted, until this is killed.
 * Each argument is one application: queue:containers:MiB:vcores:GPUs.
 */
public class GreedyApplication {
  public static void main(String[] asks) throws Exception {
    var conf = new YarnConfiguration();
    var client = ClientRMProxy.createRMProxy(conf, ApplicationClientProtocol.class);
    var masters = new ArrayList<ApplicationMasterProtocol>();
    for (var ask : asks) {
      var parts = ask.split(":");
      var master = submit(conf, client, parts[0]);
      var size = Resource.newInstance(Long.parseLong(parts[2]), Integer.parseInt(parts[3]));
      size.setResourceValue("yarn.io/gpu", Long.parseLong(parts[4]));
      var request = ResourceRequest.newInstance(Priority.newInstance(1), "*", size, Integer.parseInt(parts[1]));
      try {
        master.allocate(AllocateRequest.newInstance(0, 0, List.of(request), List.of(), null));
        masters.add(master);
      } catch (InvalidResourceRequestException refusal) {
        System.out.println("refused " + ask);
      }
    }
    System.out.println("asked");
    for (int reply = 1; ; reply++) {
      for (var master : masters) {
        master.allocate(AllocateRequest.newInstance(reply, 0, List.of(), List.of(), null));
      }
      Thread.sleep(500);
    }
  }

  static ApplicationMasterProtocol submit(YarnConfiguration conf, ApplicationClientProtocol client, String queue)
      throws Exception {
    var id = client.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId();
    var submission = Records.newRecord(ApplicationSubmissionContext.class);
    submission.setApplicationId(id);
    submission.setQueue(queue);
    submission.setUnmanagedAM(true);
    submission.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
    client.submitApplication(SubmitApplicationRequest.newInstance(submission));

    Token token = null;
    while (token == null) {
      Thread.sleep(200);
      var report = client.getApplicationReport(GetApplicationReportRequest.newInstance(id)).getApplicationReport();
      if (report.getYarnApplicationState() == YarnApplicationState.FAILED) {
        throw new IllegalStateException(report.getDiagnostics());
      }
      token = report.getAMRMToken();
    }
    var attempt = UserGroupInformation.createRemoteUser(id.toString());
    attempt.addToken(ConverterUtils.convertFromYarn(token, ClientRMProxy.getAMRMTokenService(conf)));
    var master = attempt.doAs((PrivilegedExceptionAction<ApplicationMasterProtocol>)
        () -> ClientRMProxy.createRMProxy(conf, ApplicationMasterProtocol.class));
    master.registerApplicationMaster(RegisterApplicationMasterRequest.newInstance("", 0, ""));
    return master;
  }
}
